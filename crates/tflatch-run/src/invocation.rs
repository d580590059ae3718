//! What a command line asks of Terraform or OpenTofu. Anything else, Terragrunt too, is a script.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use tflatch_config::{Import, Tool};
use tflatch_firewall::{Action, TerraformCall, is_program};
use tflatch_project::{Program, Variable};
use tflatch_whoami::InitMode;

use crate::Error;

/// The subcommands that refresh resources.
const PLANS: [&str; 6] = ["apply", "destroy", "import", "plan", "refresh", "test"];
/// The subcommands that reach neither the backend nor a provider's service.
const LOCAL: [&str; 9] = [
    "", "fmt", "get", "login", "logout", "metadata", "modules", "validate", "version",
];
/// The flags with which a plan leaves out some of what the configuration asks for.
const PARTIAL: [&str; 6] = [
    "destroy",
    "exclude",
    "exclude-file",
    "refresh-only",
    "target",
    "target-file",
];
/// The flags that take the next word as their value, unless `=` gives one.
const TAKES_A_VALUE: [&str; 19] = [
    "backend-config",
    "backup",
    "config",
    "exclude",
    "exclude-file",
    "from-module",
    "generate-config-out",
    "lock-timeout",
    "lockfile",
    "out",
    "parallelism",
    "plugin-dir",
    "replace",
    "state",
    "state-out",
    "target",
    "target-file",
    "var",
    "var-file",
];

/// A command, as far as tflatch understands it.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    words: Vec<OsString>,
    /// Terraform or OpenTofu, if the program's name says so.
    pub(crate) tool: Option<Tool>,
    /// The root module's folder.
    pub(crate) folder: PathBuf,
    /// Such as `plan`, with its position among the words.
    subcommand: Option<(usize, String)>,
    /// Those in `TF_CLI_ARGS` too, each without its dashes.
    flags: Vec<(String, String)>,
    operands: Vec<String>,
    /// The arguments that `TF_CLI_ARGS*` add.
    implied: Vec<String>,
}

impl Invocation {
    /// Reads a program with its arguments. `variable` gives the environment.
    pub fn parse(words: Vec<OsString>, variable: impl Fn(&str) -> Option<String>) -> Self {
        let texts: Vec<_> = words
            .iter()
            .map(|word| word.to_string_lossy().into_owned())
            .collect();
        let mut this = Self {
            words,
            folder: ".".into(),
            ..Self::default()
        };
        let name = this.name();
        this.tool = match () {
            () if is_program(&name, "terraform") => Some(Tool::Terraform),
            () if is_program(&name, "tofu") => Some(Tool::OpenTofu),
            () => return this,
        };
        let position = texts
            .iter()
            .skip(1)
            .position(|word| !word.starts_with('-'))
            .map_or(texts.len(), |index| index + 1);
        if let Some(folder) = texts[..position]
            .iter()
            .find_map(|word| word.strip_prefix("-chdir="))
        {
            this.folder = folder.into();
        }
        let subcommand = texts.get(position).cloned().unwrap_or_default();
        let names = [format!("TF_CLI_ARGS_{subcommand}"), "TF_CLI_ARGS".into()];
        this.implied = names
            .iter()
            .filter_map(|name| shlex::split(&variable(name)?))
            .flatten()
            .collect();
        let implied = this.implied.iter();
        let mut arguments = implied.chain(texts.iter().skip(position + 1)).cloned();
        while let Some(word) = arguments.next() {
            let flag = word.trim_start_matches('-');
            let (name, value) = match flag.split_once('=') {
                _ if flag == word => {
                    this.operands.push(word);
                    continue;
                }
                Some((name, value)) => (name, value.to_owned()),
                None if TAKES_A_VALUE.contains(&flag) => {
                    (flag, arguments.next().unwrap_or_default())
                }
                None => (flag, "true".to_owned()),
            };
            this.flags.push((name.to_owned(), value));
        }
        this.subcommand = Some((position, subcommand));
        this
    }

    /// What a lease needs to know of it. For a script, `tool` is the one that reads the state.
    pub fn terraform_call(&self, tool: Option<Tool>) -> TerraformCall {
        let path = PathBuf::from(self.program());
        TerraformCall {
            action: self.action(),
            folder: self.folder.clone(),
            tool: self.tool,
            // It may be started from another folder.
            program: match self.subcommand() {
                None if !is_program(&self.name(), "terragrunt") => tool.into(),
                _ if path.components().count() == 1 => Program::At(path),
                _ => Program::At(std::path::absolute(&path).unwrap_or(path)),
            },
            state_file: self
                .values("state")
                .last()
                .map(|file| self.folder.join(file)),
            saved_plan: self.saved_plan(),
            applies_all: matches!(self.subcommand(), Some("plan" | "apply"))
                && !PARTIAL.iter().any(|flag| self.has(flag)),
            backend_config: self.values("backend-config").map(str::to_owned).collect(),
            init: match () {
                () if self.values("backend").last() == Some("false") => InitMode::KeepRecorded,
                () if self.has("reconfigure") => InitMode::Reconfigure,
                () if self.has("migrate-state") || self.has("force-copy") => InitMode::Migrate,
                () => InitMode::Plain,
            },
            import: match (self.subcommand(), &self.operands[..]) {
                (Some("import"), [.., address, id]) => Some(Import {
                    address: address.clone(),
                    id: Some(id.clone()),
                }),
                _ => None,
            },
        }
    }

    /// What it does, as far as firewalls are concerned.
    pub fn action(&self) -> Action {
        match self.subcommand() {
            None => Action::Script,
            Some(name) if self.has("help") || self.has("h") || LOCAL.contains(&name) => {
                Action::Local
            }
            Some("init") => Action::Init,
            Some("console") => Action::Read,
            Some("apply" | "destroy") => Action::Apply,
            Some(name) if PLANS.contains(&name) => Action::Plan,
            Some(_) => Action::Other,
        }
    }

    /// Whether `--exclude` and `--staged` are meant for it, when it is one of a script's calls.
    pub fn makes_or_applies_a_plan(&self) -> bool {
        self.action().may_plan()
            && matches!(
                self.subcommand(),
                Some("plan" | "apply" | "destroy" | "refresh")
            )
    }

    /// Whether it only refreshes or destroys, and so applies nothing that the configuration says.
    pub(crate) fn ignores_configuration(&self) -> bool {
        self.subcommand() == Some("destroy") || self.has("destroy") || self.has("refresh-only")
    }

    /// The name of the program's file.
    pub(crate) fn name(&self) -> String {
        let name = Path::new(self.program()).file_name().unwrap_or_default();
        name.to_string_lossy().into_owned()
    }

    /// The program, as it was written.
    pub(crate) fn program(&self) -> &OsStr {
        self.words
            .first()
            .map_or(OsStr::new(""), OsString::as_os_str)
    }

    /// Such as `plan`. None for a script.
    pub(crate) fn subcommand(&self) -> Option<&str> {
        self.subcommand.as_ref().map(|(_, name)| name.as_str())
    }

    /// The values of a flag, in order.
    pub(crate) fn values<'a>(&'a self, flag: &'a str) -> impl Iterator<Item = &'a str> {
        self.flags
            .iter()
            .filter(move |(name, _)| name == flag)
            .map(|(_, value)| value.as_str())
    }

    /// Whether a flag is given, and not turned off.
    pub(crate) fn has(&self, flag: &str) -> bool {
        self.values(flag)
            .last()
            .is_some_and(|value| value != "false")
    }

    /// Its variables, of which the last wins.
    pub fn variables(&self) -> Vec<Variable> {
        let variable = |(name, value): &(String, String)| match name.as_str() {
            "var" => Some(Variable::One(value.clone())),
            "var-file" => Some(Variable::File(self.folder.join(value))),
            _ => None,
        };
        self.flags.iter().filter_map(variable).collect()
    }

    /// The plan file that it applies. A word that names no file may be the value of an unknown flag.
    pub fn saved_plan(&self) -> Option<PathBuf> {
        let file = self
            .operands
            .last()
            .filter(|_| self.subcommand() == Some("apply"))?;
        Some(self.folder.join(file)).filter(|file| file.is_file())
    }

    /// The command, with more flags straight after its subcommand.
    pub(crate) fn command(&self, flags: &[String]) -> Command {
        let end = self
            .subcommand
            .as_ref()
            .map_or(1, |(position, _)| position + 1)
            .min(self.words.len());
        let mut command = Command::new(self.program());
        command
            .args(self.words[..end].iter().skip(1))
            .args(flags)
            .args(&self.words[end..]);
        command
    }

    /// The same with another subcommand, and `without` some flags. What `TF_CLI_ARGS*` add stays
    /// in the environment, as it may hold secrets.
    pub(crate) fn command_as(
        &self,
        subcommand: &str,
        flags: &[String],
        without: &[&str],
    ) -> Command {
        let position = self.subcommand.as_ref().map_or(1, |(at, _)| *at);
        let implied = without_flags(self.implied.iter(), without);
        // Only a NUL cannot be quoted, and no variable holds one.
        let implied = shlex::try_join(implied.into_iter().map(String::as_str)).unwrap_or_default();
        let mut command = Command::new(self.program());
        command
            .args(self.words.iter().take(position).skip(1))
            .arg(subcommand)
            .args(flags)
            .args(without_flags(self.words.iter().skip(position + 1), without))
            .env_remove("TF_CLI_ARGS")
            .env(format!("TF_CLI_ARGS_{subcommand}"), implied);
        command
    }

    /// Another subcommand of the same program, for the same root module.
    pub(crate) fn other_command(&self, arguments: &[&str]) -> Command {
        let end = self
            .subcommand
            .as_ref()
            .map_or(1, |(position, _)| *position);
        let mut command = Command::new(self.program());
        command
            .args(self.words.iter().take(end).skip(1))
            .args(arguments);
        command.env_remove("TF_CLI_ARGS").env_remove("TF_LOG");
        command
    }

    /// The command, with the value of each of Terragrunt's `flags` replaced where `replace` gives one.
    pub(crate) fn command_with_values(
        &self,
        flags: &[&str],
        mut replace: impl FnMut(&OsStr) -> io::Result<Option<OsString>>,
    ) -> io::Result<Command> {
        let (mut command, mut is_value) = (Command::new(self.program()), false);
        let flags = if is_program(&self.name(), "terragrunt") {
            flags
        } else {
            &[]
        };
        for word in self.words.iter().skip(1) {
            let text = word.to_str().unwrap_or_default();
            let joined = text
                .split_once('=')
                .filter(|(flag, _)| flags.contains(flag));
            let value = joined
                .map(|(_, value)| value.as_ref())
                .or(is_value.then_some(&**word));
            match value.map(&mut replace).transpose()?.flatten() {
                Some(value) => command.args(joined.map(|(flag, _)| flag)).arg(value),
                None => command.arg(word),
            };
            is_value = flags.contains(&text);
        }
        Ok(command)
    }

    /// Whether a value is on the command line itself.
    pub(crate) fn has_value(&self, value: &str) -> bool {
        self.words
            .iter()
            .any(|word| before_value(word, value).is_some())
    }

    /// Gives another value to each flag that has this one.
    pub(crate) fn replace_value(&mut self, old: &str, new: &str) {
        for word in &mut self.words {
            if let Some(flag) = before_value(word, old) {
                *word = format!("{flag}{new}").into();
            }
        }
        for (_, value) in self.flags.iter_mut().filter(|(_, value)| value == old) {
            new.clone_into(value);
        }
    }
}

/// What comes before a value in its word: the flag and `=`, or nothing.
fn before_value<'a>(word: &'a OsStr, value: &str) -> Option<&'a str> {
    let flag = word.to_str()?.strip_suffix(value)?;
    (flag.is_empty() || flag.ends_with('=')).then_some(flag)
}

/// Some arguments, but for the flags with these names and their values.
fn without_flags<T: AsRef<OsStr>>(mut words: impl Iterator<Item = T>, names: &[&str]) -> Vec<T> {
    let mut kept = Vec::new();
    while let Some(word) = words.next() {
        let text = word.as_ref().to_string_lossy().into_owned();
        let flag = text
            .strip_prefix('-')
            .unwrap_or_default()
            .trim_start_matches('-');
        let value = TAKES_A_VALUE
            .contains(&flag)
            .then(|| words.next())
            .flatten();
        if !names.contains(&flag.split_once('=').map_or(flag, |(name, _)| name)) {
            kept.push(word);
            kept.extend(value);
        }
    }
    kept
}

/// The variables that `TF_CLI_ARGS*` give a run in `folder`, which may be a plan or an apply.
pub fn implied_variables(folder: &Path) -> Result<Vec<Variable>, Error> {
    let read = |subcommand: &str| {
        let words = vec!["terraform".into(), subcommand.into()];
        let mut run = Invocation::parse(words, |name| std::env::var(name).ok());
        run.folder = folder.into();
        run.variables()
    };
    let (shared, plan, apply) = (read(""), read("plan"), read("apply"));
    if plan != shared && apply != shared && plan != apply {
        return Err(Error::Refused("TF_CLI_ARGS_plan and TF_CLI_ARGS_apply set different variables, and it is not known which run the list is for; run `tflatch targets` with only that run's variable set".into()));
    }
    Ok(if plan == shared { apply } else { plan })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Invocation {
        let implied =
            |name: &str| (name == "TF_CLI_ARGS_plan").then(|| "-var 'a=from env'".to_owned());
        Invocation::parse(line.split(' ').map(OsString::from).collect(), implied)
    }

    #[test]
    fn reads_the_folder_and_the_variables_in_terraforms_order() {
        let plan =
            parse("/opt/tofu-1.9 -chdir=infra plan -var a=1 --var-file=b.tfvars -out plan.zip");
        assert_eq!((plan.tool, plan.saved_plan()), (Some(Tool::OpenTofu), None));
        let expected = [
            Variable::One("a=from env".into()),
            Variable::One("a=1".into()),
            Variable::File("infra/b.tfvars".into()),
        ];
        assert_eq!(plan.variables(), expected);
    }

    #[test]
    fn a_flags_value_is_not_a_saved_plan() {
        assert_eq!(
            parse("terraform apply -state-out Cargo.toml").saved_plan(),
            None
        );
        assert_eq!(
            parse("terraform -chdir=src apply -no-color lib.rs").saved_plan(),
            Some("src/lib.rs".into())
        );
    }

    #[test]
    fn added_flags_come_before_the_operands() {
        let command = parse("terraform -chdir=a apply -no-color").command(&["-target=a.b".into()]);
        assert_eq!(
            command.get_args().collect::<Vec<_>>(),
            ["-chdir=a", "apply", "-target=a.b", "-no-color"]
        );
    }

    #[test]
    fn another_subcommand_gets_the_same_arguments_but_some() {
        let plan = parse("terraform -chdir=a plan -out saved --var b=-out -json -out=other");
        let command = plan.command_as("apply", &["-target=a.b".into()], &["out", "json"]);
        assert_eq!(
            command.get_args().collect::<Vec<_>>(),
            ["-chdir=a", "apply", "-target=a.b", "--var", "b=-out"]
        );
        let implied = |without| {
            let command = plan.command_as("apply", &[], without);
            let mut variables = command.get_envs();
            let (_, value) = variables.find(|(name, _)| *name == "TF_CLI_ARGS_apply")?;
            value.map(OsStr::to_owned)
        };
        assert_eq!(implied(&[]), Some("-var 'a=from env'".into()));
        assert_eq!(implied(&["var"]), Some("".into()));
    }

    #[test]
    fn any_other_program_is_a_script() {
        for line in [
            "./deploy.sh apply",
            "terraform-docs markdown",
            "make -chdir=x plan",
            "terragrunt run --all apply",
        ] {
            let script = parse(line);
            assert_eq!(
                (script.subcommand(), script.folder.as_path()),
                (None, Path::new("."))
            );
            assert_eq!(
                script.command(&[]).get_args().count(),
                line.matches(' ').count()
            );
        }
        assert_eq!(parse("terraform").command(&[]).get_args().count(), 0);
    }
}
