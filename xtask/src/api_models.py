"""Exports the API models in the clouds' SDKs as JSON, for `lab/src/api_models` to read.

Usage: api_models.py PACKAGES OUTPUT

Azure's SDKs hold their models as generated Python, which is parsed and never run.
"""

from __future__ import annotations

import ast
import gzip
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]

ANY: Json = {"type": "any"}
STRING: Json = {"type": "string"}
AZURE_SCALARS = {
    "str": "string",
    "bytes": "string",
    "bytearray": "string",
    "datetime": "string",
    "iso-8601": "string",
    "date": "string",
    "timedelta": "string",
    "duration": "string",
    "bool": "boolean",
    "int": "integer",
    "long": "integer",
    "float": "number",
}
AWS_SCALARS = {
    "string": "string",
    "blob": "string",
    "boolean": "boolean",
    "integer": "integer",
    "long": "integer",
    "float": "number",
    "double": "number",
    "timestamp": "timestamp",
}


def named(name: str) -> Json:
    return {"type": "named", "name": name}


def record(fields: Json) -> Json:
    return {"type": "object", "fields": fields}


def field(shape: Json, *, required: bool = False, read_only: bool = False) -> Json:
    return {"shape": shape, "required": required, "read_only": read_only}


def one_of(values: list[str]) -> Json:
    return {"type": "enum", "values": values}


def google(document: Json) -> Json:
    """Reads a discovery document."""

    def shape(schema: Json) -> Json:
        if "$ref" in schema:
            return named(schema["$ref"])
        if "enum" in schema:
            return one_of(schema["enum"])
        if "items" in schema:
            return {"type": "list", "of": shape(schema["items"])}
        if "additionalProperties" in schema:
            return {"type": "map", "of": shape(schema["additionalProperties"])}
        if schema["type"] == "object":
            return record(fields(schema.get("properties", {})))
        return {"type": schema["type"]}

    def fields(schemas: Json) -> Json:
        return {
            name: field(
                shape(schema),
                # A body's required fields are marked only in their descriptions.
                required=schema.get("required", False)
                or schema.get("description", "").startswith("Required."),
                read_only=schema.get("readOnly", False),
            )
            for name, schema in schemas.items()
        }

    def operations(resource: Json) -> Iterator[Json]:
        for method in resource.get("methods", {}).values():
            parameters = {**document["parameters"], **method["parameters"]}
            query = {k: v for k, v in parameters.items() if v["location"] == "query"}
            yield {
                "name": method["id"],
                "method": method["httpMethod"],
                "path": method["flatPath"],
                "parameters": record(fields(query)),
                "body": shape(method["request"]) if "request" in method else None,
                "statuses": [200],
                "reply": shape(method["response"]) if "response" in method else None,
            }
        for child in resource.get("resources", {}).values():
            yield from operations(child)

    shapes = {name: shape(schema) for name, schema in document["schemas"].items()}
    return {"operations": list(operations(document)), "shapes": shapes}


def aws(service: Json) -> Json:
    """Reads a botocore model. EC2 names a field one way in a request and another in a reply."""
    is_ec2 = service["metadata"]["protocol"] == "ec2"

    def members(name: str, side: str, location: str | None = None) -> Json:
        structure, fields = service["shapes"][name], {}
        for key, member in structure["members"].items():
            wire = member.get("locationName", key)
            if is_ec2 and side == "in":
                wire = member.get("queryName", wire[0].upper() + wire[1:])
            if member.get("location") == location:
                required = key in structure.get("required", [])
                fields[wire] = field(named(f"{side}:{member['shape']}"), required=required)
        return fields

    def shape(name: str, side: str) -> Json:
        model = service["shapes"][name]
        if model.get("document"):
            return ANY
        if model["type"] == "structure":
            return record(members(name, side))
        if model["type"] in ("list", "map"):
            element = model.get("member") or model["value"]
            return {"type": model["type"], "of": named(f"{side}:{element['shape']}")}
        return one_of(model["enum"]) if "enum" in model else {"type": AWS_SCALARS[model["type"]]}

    def operation(model: Json) -> Json:
        given, taken = (model.get(side, {}).get("shape") for side in ("input", "output"))
        body = members(given, "in") if given else {}
        query = members(given, "in", "querystring") if given else {}
        reply = members(taken, "out") if taken else None
        if is_ec2:
            version = field(one_of([service["metadata"]["apiVersion"]]), required=True)
            query, body = {**body, "Action": field(STRING), "Version": version}, {}
            reply = None if reply is None else {**reply, "requestId": field(STRING)}
        return {
            "name": model["name"],
            "method": model["http"]["method"],
            "path": model["http"]["requestUri"],
            "parameters": record(query),
            "body": record(body) if body else None,
            "statuses": [model["http"].get("responseCode", 200)],
            "reply": None if reply is None else record(reply),
        }

    shapes = service["shapes"]
    return {
        "operations": [operation(model) for model in service["operations"].values()],
        "shapes": {f"{side}:{n}": shape(n, side) for n in shapes for side in ("in", "out")},
        "errors": {
            name: {"status": model["error"]["httpStatusCode"], "shape": named(f"out:{name}")}
            for name, model in shapes.items()
            if "error" in model
        },
    }


def annotated(node: ast.expr) -> Json:
    """The shape that a type annotation of an Azure SDK stands for."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return annotated(ast.parse(node.value, mode="eval").body)
    if not isinstance(node, ast.Subscript):
        owner, _, name = ast.unparse(node).rpartition(".")
        return named(name) if owner == "_models" else {"type": AZURE_SCALARS.get(name, "any")}
    generic = ast.unparse(node.value).lower()
    arguments = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    if generic == "literal":
        values = [str(value.value) for value in arguments if isinstance(value, ast.Constant)]
        return one_of(values) if values else STRING
    shapes = [annotated(argument) for argument in arguments]
    if generic in ("list", "dict"):
        return {"type": "list" if generic == "list" else "map", "of": shapes[-1]}
    # `Union[str, Enum]` is an enum, and `Union[Model, IO[bytes]]` is a model.
    return next((shape for shape in shapes if shape["type"] == "named"), shapes[0])


def assignments(node: ast.ClassDef | ast.FunctionDef) -> dict[str, ast.expr]:
    plain = (line for line in node.body if isinstance(line, ast.Assign))
    return {ast.unparse(line.targets[0]): line.value for line in plain}


def typespec_fields(model: ast.ClassDef) -> Json:
    """The fields of a class that declares each one with `rest_field`."""
    fields = {}
    for line in model.body:
        if isinstance(line, ast.AnnAssign) and isinstance(line.value, ast.Call):
            options = {word.arg: ast.unparse(word.value) for word in line.value.keywords}
            name = options.get("name", ast.unparse(line.target)).strip("'")
            fields[name] = field(
                annotated(line.annotation),
                required=not ast.unparse(line.annotation).startswith("Optional"),
                read_only=options.get("visibility") == "['read']",
            )
    return fields


def autorest_fields(model: ast.ClassDef) -> Json:
    """The fields of a class that lists them in `_attribute_map`, with keys such as `a.b`."""

    def shape(kind: str, enum: str | None) -> Json:
        if kind[0] in "[{":
            return {"type": "list" if kind[0] == "[" else "map", "of": shape(kind[1:-1], enum)}
        if kind == "str" and enum:
            return named(enum)
        return named(kind) if kind[0].isupper() else {"type": AZURE_SCALARS.get(kind, "any")}

    tables = {name: ast.literal_eval(value) for name, value in assignments(model).items()}
    pattern = r":vartype (\w+):\s+(?:list\[)?str\s+or\s+~[\w.]+\.(\w+)"
    enums = dict(re.findall(pattern, ast.get_docstring(model) or ""))
    fields: Json = {}
    for attribute, entry in tables["_attribute_map"].items():
        rules = tables.get("_validation", {}).get(attribute, {})
        required, read_only = rules.get("required", False), rules.get("readonly", False)
        *parents, name = (key.replace("\\", "") for key in re.split(r"(?<!\\)\.", entry["key"]))
        level = fields
        for key in parents:
            parent = level.setdefault(key, field(record({})))
            parent["required"] |= required
            level = parent["shape"]["fields"]
        kind = shape(entry["type"], enums.get(attribute))
        level[name] = field(kind, required=required, read_only=read_only)
    return fields


def azure_shapes(package: Path) -> Json:
    shapes: Json = {}
    for file in sorted(package.glob("models/_*.py")):
        for model in ast.parse(file.read_bytes()).body:
            if not isinstance(model, ast.ClassDef):
                continue
            bases, constants = [ast.unparse(base) for base in model.bases], assignments(model)
            if "Enum" in bases:
                values = [ast.literal_eval(value) for value in constants.values()]
                shapes[model.name] = one_of(values) if "str" in bases else {"type": "integer"}
            elif "_attribute_map" in constants:
                shapes[model.name] = record(autorest_fields(model))
            else:
                inherited = shapes.get(bases[0], record({}))["fields"]
                shapes[model.name] = record({**inherited, **typespec_fields(model)})
    return shapes


def azure_operation(
    builder: ast.FunctionDef, sender: ast.FunctionDef, public: ast.FunctionDef
) -> Json:
    """`builder` makes the request, `sender` sends it, and `public` names the reply's type."""
    request, sending = ast.unparse(builder), ast.unparse(sender)
    always_set = assignments(builder)
    query = {
        name: field(STRING, required=f"_params['{name}']" in always_set)
        for name in re.findall(r"_params\['(.+?)'\] =", request)
    }
    for version in re.findall(r"_params\.pop\('api-version', '(.+?)'\)", request):
        query["api-version"] = field(one_of([version]), required=True)
    arguments = (argument.annotation for argument in sender.args.args if argument.annotation)
    bodies = [annotated(kind) for kind in arguments if "IO[bytes]" in ast.unparse(kind)]
    declared = (line for line in public.body if isinstance(line, ast.AnnAssign))
    result = next(line.annotation for line in declared if ast.unparse(line.target) == "cls")
    reply = None if ast.unparse(result) == "ClsType[None]" else annotated(result)
    if reply and reply["type"] == "list" and "nextLink" in sending:
        reply = record({"value": field(reply), "nextLink": field(STRING)})
    errors = re.findall(r"failsafe_deserialize\(_models\.(\w+)", sending)
    return {
        "name": builder.name.removeprefix("build_").removesuffix("_request"),
        "method": re.findall(r"HttpRequest\(method='(\w+)'", request)[0],
        "path": re.findall(r"_url = [^\n]*?'(/.*?)'", request)[0],
        "parameters": record(query),
        "body": bodies[0] if bodies else None,
        "statuses": json.loads(re.findall(r"status_code not in (\[.+?\])", sending)[0]),
        "reply": reply,
        "error": named(errors[-1]) if errors else None,
    }


def functions(scope: ast.Module | ast.ClassDef) -> dict[str, ast.FunctionDef]:
    """Of a function's overloads, the last is the one that has a body."""
    return {node.name: node for node in scope.body if isinstance(node, ast.FunctionDef)}


def azure_operations(package: Path) -> Iterator[Json]:
    for file in sorted(package.glob("operations/*_operations.py")):
        module = ast.parse(file.read_bytes())
        builders = functions(module)
        for group in (node for node in module.body if isinstance(node, ast.ClassDef)):
            methods = functions(group)
            for name, sender in methods.items():
                public = methods.get("begin" + name.removesuffix("_initial"), sender)
                used = {node.id for node in ast.walk(sender) if isinstance(node, ast.Name)}
                for builder in used & builders.keys():
                    yield azure_operation(builders[builder], sender, public)


def models(packages: Path) -> Iterator[tuple[str, Json]]:
    """Each model, named for its host's first label or its Azure resource provider."""
    for name in ("container", "sqladmin"):
        file = packages / f"googleapiclient/discovery_cache/documents/{name}.v1.json"
        yield name, google(json.loads(file.read_bytes()))
    for name in ("ec2", "eks"):
        file = max(packages.glob(f"botocore/data/{name}/*/service-2.json.gz"))
        yield name, aws(json.loads(gzip.decompress(file.read_bytes())))
    for name, folder in {
        "microsoft.authorization": "resource/locks",
        "microsoft.containerservice": "containerservice",
        "microsoft.dbforpostgresql": "postgresqlflexibleservers",
        "microsoft.keyvault": "keyvault",
        "microsoft.resources": "resource/deployments",
        "microsoft.sql": "sql",
        "microsoft.storage": "storage",
    }.items():
        package = packages / "azure/mgmt" / folder
        yield name, {"operations": list(azure_operations(package)), "shapes": azure_shapes(package)}


if __name__ == "__main__":
    for api, exported in models(Path(sys.argv[1])):
        Path(sys.argv[2], f"{api}.json").write_text(json.dumps(exported))
