//! A cluster provider's `exec` block.

use tflatch_config::{HOLE, Setting, View};

use crate::catalogue::Cloud;

/// The plugin that a provider runs for each new credential.
#[derive(Clone)]
pub struct Exec<'a> {
    /// The block.
    pub view: View<'a>,
    /// The command's name without its folder, then its arguments, with a [`HOLE`] for what is unknown.
    words: Vec<String>,
    /// Whether the number of arguments and every flag among them is known.
    pub is_complete: bool,
}

impl<'a> Exec<'a> {
    pub(crate) fn read(connection: &View<'a>) -> Option<Self> {
        let view = connection.block("exec")?;
        let command = view
            .get("command")
            .map(|command| command.value.pattern().into_owned())
            .unwrap_or_default();
        let name = command
            .rsplit(['/', '\\'])
            .next()
            .unwrap_or_default()
            .trim_end_matches(".exe");
        let arguments = view
            .get("args")
            .map_or(Some(Vec::new()), |args| args.value.elements());
        let mut words = vec![name.to_owned()];
        words.extend(
            arguments
                .iter()
                .flatten()
                .map(|argument| argument.pattern().into_owned()),
        );
        // An unknown word is taken for a value when it follows a flag, and could be anything else.
        let is_explained = |pair: &[String]| !pair[1].starts_with(HOLE) || pair[0].starts_with('-');
        let environment_is_known = view
            .get("env")
            .is_none_or(|env| env.value.entries().is_some());
        let is_complete =
            arguments.is_some() && environment_is_known && words.windows(2).all(is_explained);
        Some(Self {
            view,
            words,
            is_complete,
        })
    }

    /// The command's name.
    pub fn command(&self) -> &str {
        &self.words[0]
    }

    /// The cloud whose tokens it mints, if it is a plugin that tflatch knows.
    pub fn cloud(&self) -> Option<Cloud> {
        let has = |word: &str| self.words.iter().any(|other| other == word);
        match self.command() {
            "aws" if has("get-token") => Some(Cloud::Aws),
            "aws-iam-authenticator" => Some(Cloud::Aws),
            "gke-gcloud-auth-plugin" => Some(Cloud::Google),
            "kubelogin" => Some(Cloud::Azure),
            "tflatch" => [
                ("eks", Cloud::Aws),
                ("gke", Cloud::Google),
                ("aks", Cloud::Azure),
            ]
            .into_iter()
            .find(|(word, _)| has(word))
            .map(|(_, cloud)| cloud),
            _ => None,
        }
    }

    /// The value of the first of these flags, in either spelling: `--flag value` or `--flag=value`.
    pub fn flag(&self, names: &[&str]) -> Option<&str> {
        self.words
            .iter()
            .enumerate()
            .find_map(|(position, word)| match word.split_once('=') {
                Some((name, value)) => names.contains(&name).then_some(value),
                None => names
                    .contains(&word.as_str())
                    .then(|| self.words.get(position + 1).map_or("", String::as_str)),
            })
    }

    /// The AWS role that it is told to assume.
    pub fn role(&self) -> Option<&str> {
        self.flag(&["--role-arn", "--role", "-r"])
    }

    /// Whether `env` sets one of these variables.
    pub fn sets(&self, variables: &[&str]) -> bool {
        let env = self.view.get("env");
        env.is_some_and(|env| {
            variables
                .iter()
                .any(|name| env.value.get(name).is_some_and(|value| !value.is_blank()))
        })
    }

    /// The `api_version` argument.
    pub fn api_version(&self) -> Option<Setting<'a>> {
        self.view.get("api_version")
    }
}
