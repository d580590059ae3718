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
        let (request, map) = (self.request, self.root.map());
        let subcommand = request.invocation.subcommand();
        let refused = subcommand.filter(|name| WRITE_STATE.contains(name) && !request.force);
        let machine = Machine::current().in_directory(&map.root.path);
        for (ending, clients) in ending_credentials(map, &machine) {
            let fact = quoted(&format!("{}: {ending}", list(clients)));
            let renewal = ending.renewal;
            if let Some(name) = refused.filter(|_| ending.would_fail_an_apply()) {
                return Err(Error::Refused(format!(
                    "{fact}. The {name} was not started, as it could stop halfway with its state unsaved; {renewal}, or pass --force"
                )));
            }
            self.emit(Event::Warning(format!("{fact}; {renewal}")));
        }
        Ok(())
    }
}
