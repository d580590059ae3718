//! What a command line asks of Terraform, OpenTofu or Terragrunt. Anything else is a script.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use tflatch_config::{Import, Tool};
use tflatch_firewall::{Action, TerraformCall, is_program};
use tflatch_project::{Program, Variable};
use tflatch_whoami::InitMode;

use crate::Error;

/// The subcommands that refresh resources.
const PLANS: [&str; 6] = ["apply", "destroy", "import", "plan", "refresh", "test"];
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
    folder: PathBuf,
    /// Such as `plan`, with its position among the words.
    subcommand: Option<(usize, String)>,
    /// Those in `TF_CLI_ARGS` too, each without its dashes.
    flags: Vec<(String, String)>,
    operands: Vec<String>,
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
        let name = Path::new(this.program())
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let is = |program| is_program(&name, program);
        this.tool = match () {
            () if is("terraform") => Some(Tool::Terraform),
            () if is("tofu") => Some(Tool::OpenTofu),
            () if is("terragrunt") => None,
            () => return this,
        };
        // Terragrunt has commands and flags of its own in front of Terraform's.
        let is_subcommand = |word: &String| {
            if this.tool.is_some() {
                !word.starts_with('-')
            } else {
                PLANS.contains(&word.as_str()) || word == "init"
            }
        };
        let position = texts
            .iter()
            .skip(1)
            .position(is_subcommand)
            .map_or(texts.len(), |index| index + 1);
        if let Some(folder) = texts[..position]
            .iter()
            .find_map(|word| word.strip_prefix("-chdir="))
        {
            this.folder = folder.into();
        }
        let subcommand = texts.get(position).cloned().unwrap_or_default();
        let names = [format!("TF_CLI_ARGS_{subcommand}"), "TF_CLI_ARGS".into()];
        let implied = names
            .iter()
            .filter_map(|name| shlex::split(&variable(name)?))
            .flatten();
        let mut arguments = implied.chain(texts.iter().skip(position + 1).cloned());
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
            action: match self.subcommand() {
                None => Action::Script,
                Some("init") => Action::Init,
                Some("console") => Action::Read,
                Some(name) if self.has("help") || !PLANS.contains(&name) => Action::Other,
                Some("apply" | "destroy") => Action::Apply,
                Some(_) => Action::Plan,
            },
            folder: self.folder.clone(),
            tool: self.tool,
            // It may be started from another folder.
            program: match self.subcommand() {
                None => tool.into(),
                Some(_) if path.components().count() == 1 => Program::At(path),
                Some(_) => Program::At(std::path::absolute(&path).unwrap_or(path)),
            },
            state_file: self
                .values("state")
                .last()
                .map(|file| self.folder.join(file)),
            saved_plan: self.saved_plan(),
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
    fn values<'a>(&'a self, flag: &'a str) -> impl Iterator<Item = &'a str> {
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
    pub(crate) fn saved_plan(&self) -> Option<PathBuf> {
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
    fn terragrunts_own_words_are_skipped() {
        for line in [
            "terragrunt --log-level debug apply",
            "terragrunt run-all apply --log-level debug",
        ] {
            assert_eq!(
                (parse(line).subcommand(), parse(line).saved_plan()),
                (Some("apply"), None)
            );
        }
    }

    #[test]
    fn added_flags_come_before_the_operands() {
        let command = parse("terragrunt run -- apply -no-color").command(&["-target=a.b".into()]);
        assert_eq!(
            command.get_args().collect::<Vec<_>>(),
            ["run", "--", "apply", "-target=a.b", "-no-color"]
        );
    }

    #[test]
    fn any_other_program_is_a_script() {
        for line in [
            "./deploy.sh apply",
            "terraform-docs markdown",
            "make -chdir=x plan",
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
