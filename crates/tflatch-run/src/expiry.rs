//! Stops a run whose credential would end before its state is saved.

use tflatch_auth::Machine;
use tflatch_firewall::Event;
use tflatch_report::{list, quoted};
use tflatch_whoami::ending_credentials;

use crate::{Error, Run};

/// The subcommands that refresh resources and then write the state.
const WRITE_STATE: [&str; 4] = ["apply", "destroy", "import", "refresh"];

impl Run<'_> {
    /// Refuses a command that writes the state, and warns of any other. It sends no request.
    pub(crate) fn check_expiry(&self) -> Result<(), Error> {
        for warning in self.ending_credentials()? {
            self.emit(Event::Warning(warning));
        }
        Ok(())
    }

    /// The same again, with no warnings.
    pub(crate) fn refuse_ending_credential(&self) -> Result<(), Error> {
        let root = self.root;
        let runs_here =
            root.exists() && root.call.action.may_plan() && !root.configuration.may_run_remotely();
        if runs_here && self.refusable().is_some() {
            self.ending_credentials()?;
        }
        Ok(())
    }

    fn refusable(&self) -> Option<&str> {
        let subcommand = self.request.invocation.subcommand();
        subcommand.filter(|name| WRITE_STATE.contains(name) && !self.request.force)
    }

    /// A warning for each, unless one is a reason to refuse.
    fn ending_credentials(&self) -> Result<Vec<String>, Error> {
        let map = self.root.map();
        let machine = Machine::current().in_directory(&map.root.path);
        let mut warnings = Vec::new();
        for (ending, clients) in ending_credentials(map, &machine) {
            let fact = quoted(&format!("{}: {ending}", list(clients)));
            let renewal = ending.renewal;
            if let Some(name) = self.refusable().filter(|_| ending.would_fail_an_apply()) {
                return Err(Error::Refused(format!(
                    "{fact}. The {name} was not started, as it could stop halfway with its state unsaved; {renewal}, or pass --force"
                )));
            }
            warnings.push(format!("{fact}; {renewal}"));
        }
        Ok(warnings)
    }
}
