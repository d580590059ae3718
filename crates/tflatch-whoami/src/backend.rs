//! A backend's settings: those in its block, in `-backend-config`, and in the record of `init`.

use serde_json::Value as Json;
use tflatch_access::AccessMap;
use tflatch_auth::{Argument, Block, Machine, Origin, Setting};
use tflatch_config::syntax::{self, ExprKind};
use tflatch_report::Source;

use crate::blocks::Known;
use crate::resolver::Resolver;

/// What `init` does with the backend that an earlier `init` recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum InitMode {
    /// It keeps that one if no setting is given or changed, and otherwise does not call it.
    #[default]
    Plain,
    /// `-reconfigure`: it ignores that one.
    Reconfigure,
    /// `-migrate-state` or `-force-copy`: it copies the state from that one.
    Migrate,
    /// `-backend=false`: it ignores the configuration, and still reads the state from that one.
    KeepRecorded,
}

/// What is known of a root's backend of one type.
pub struct BackendSettings {
    written: Option<Block>,
    recorded: Option<Block>,
    /// Whether the block is as it was at the last `init`.
    is_record_current: bool,
}

impl BackendSettings {
    /// Reads the block and the record, of which either may be missing or of another type.
    pub fn of(map: &AccessMap, kind: &str, machine: &Machine) -> Self {
        let is_declared = map.root.backend().is_some_and(|(own, _)| own == kind);
        let resolver = Resolver::new(map, Known::Nothing, machine);
        Self::new(
            kind,
            is_declared.then(|| resolver.blocks().of_backend().block),
            machine,
        )
    }

    pub(crate) fn new(kind: &str, written: Option<Block>, machine: &Machine) -> Self {
        let data_folder = machine.text("TF_DATA_DIR").unwrap_or(".terraform");
        let file = machine.path(data_folder).join("terraform.tfstate");
        let record: Json = machine.read_json(&file).unwrap_or_default();
        let record = Some(&record["backend"]).filter(|backend| backend["type"] == kind);
        let recorded =
            record.map(|record| from_json(&record["config"], &file.display().to_string()));
        let is_current = |written: &Block| {
            let agrees = |recorded: &Block| {
                !recorded
                    .entries()
                    .any(|(name, setting)| differs(written, name, setting))
            };
            recorded.as_ref().is_some_and(agrees)
                || record.is_some_and(|record| has_hash(record, written))
        };
        Self {
            is_record_current: written.as_ref().is_some_and(is_current),
            written,
            recorded,
        }
    }

    /// The settings that every subcommand but `init` uses.
    pub fn recorded(&self) -> Option<Block> {
        self.recorded.clone()
    }

    /// The settings of the next run: the recorded ones, or the block's where it has been edited since.
    pub fn current(&self) -> Option<Block> {
        let (written, recorded) = (self.written.clone()?, self.recorded().unwrap_or_default());
        // The block is preferred where they agree, as its arguments can be pointed at.
        let mut block = recorded.clone().overlaid(written.clone());
        for (name, setting) in recorded.entries() {
            let is_replaced = self.is_record_current && differs(&written, name, setting);
            if is_replaced || block.get(name).is_none() {
                block = block.with(name, Argument::One(setting.clone()));
            }
        }
        Some(block)
    }

    /// The settings of each backend that `init` calls. `given` are the values of `-backend-config`.
    pub fn for_init(&self, mode: InitMode, given: &[String], machine: &Machine) -> Vec<Block> {
        let new = self.written.clone().map(|written| {
            let given = given.iter().map(|given| from_flag(given, machine));
            given.fold(written, Block::overlaid)
        });
        let is_kept = given.is_empty() && self.is_record_current;
        let (old, new) = match mode {
            InitMode::Reconfigure => (None, new),
            InitMode::KeepRecorded => (self.recorded(), None),
            _ if is_kept => (self.recorded(), None),
            InitMode::Migrate => (self.recorded(), new),
            InitMode::Plain => (None, new),
        };
        old.into_iter().chain(new).collect()
    }
}

/// Whether the block gives another value than the recorded one. An empty argument gives none.
fn differs(written: &Block, name: &str, recorded: &Setting) -> bool {
    let own = written.get(name);
    own.is_some_and(|own| own.text().is_some_and(|text| Some(text) != recorded.text()))
}

/// Whether the record is of this block. Terraform tells by a checksum of the block alone, without
/// `-backend-config`: cty's hash of the type and of every argument in the backend's schema.
fn has_hash(record: &Json, written: &Block) -> bool {
    let arguments = record["config"].as_object().into_iter().flatten();
    let mut arguments: Vec<_> = arguments.collect();
    arguments.sort_by_key(|(name, _)| *name);
    let argument = |(name, recorded): (&String, &Json)| match written.written(name) {
        None => "~;".to_owned(),
        Some(flag) if recorded.is_boolean() => if flag.is_true() { "T;" } else { "F;" }.to_owned(),
        Some(number) if recorded.is_number() => number.shown() + ";",
        Some(text) => format!("{:?};", text.shown()),
    };
    let arguments: String = arguments.into_iter().map(argument).collect();
    let text = format!("<{};<{arguments}>;>", record["type"]);
    record["hash"] == crc32fast::hash(text.as_bytes())
}

/// One value of `-backend-config`: an assignment, or a file of them.
fn from_flag(given: &str, machine: &Machine) -> Block {
    if let Some((name, value)) = given.split_once('=') {
        return Block::default().with_text(name.trim(), value.trim().trim_matches('"'));
    }
    let text = machine.read(&machine.path(given)).ok();
    let body = text.and_then(|text| syntax::parse(&Source::internal(given, &text)).ok());
    let lines = body.iter().flat_map(|body| &body.attributes);
    lines.fold(Block::default(), |block, line| match &line.value.kind {
        ExprKind::Text(text) => block.with_text(&line.name, text),
        ExprKind::Bool(flag) => block.with_text(&line.name, &flag.to_string()),
        _ => block,
    })
}

fn from_json(object: &Json, file: &str) -> Block {
    let text = |value: &Json| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    };
    let fields = object.as_object().into_iter().flatten();
    let fields = fields.filter(|(_, value)| !value.is_null());
    fields.fold(Block::default(), |all, (name, value)| {
        let setting = |value| Setting::known(Origin::named(name).at(file), text(value));
        all.with(
            name,
            match value {
                Json::Object(_) => Argument::Blocks(vec![from_json(value, file)]),
                Json::Array(items) if items.iter().all(Json::is_object) => {
                    Argument::Blocks(items.iter().map(|item| from_json(item, file)).collect())
                }
                Json::Array(items) => Argument::List(items.iter().map(setting).collect()),
                _ => Argument::One(setting(value)),
            },
        )
    })
}
