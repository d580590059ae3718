//! The flags that say how to lease.

use std::net::Ipv4Addr;
use std::process::Command;
use std::time::Duration;

use tflatch_access::Runner;
use tflatch_firewall::{Error, LOOK_UP_SERVICE, Options, TerraformCall, Watchdog, parse_ip};
use tflatch_project::LoadOptions;
use tflatch_report::parse_duration_in;
use tflatch_run::{Link, Supervisor, own_program};

const LONGEST: Duration = Duration::from_hours(7 * 24);

#[derive(clap::Args)]
pub(crate) struct LeaseFlags {
    /// The IPv4 address to allow [default: ask the --ip-lookup service]
    #[arg(long, value_name = "ADDRESS", value_parser = parse_ip)]
    pub(crate) ip: Option<Ipv4Addr>,

    /// A service that answers with the caller's IP address as plain text
    #[arg(long, value_name = "URL", env = "TFLATCH_IP_LOOKUP", hide_env_values = true, default_value = LOOK_UP_SERVICE)]
    ip_lookup: String,

    /// How long a lease or a tunnel relay lasts; a run renews it until the command ends
    #[arg(long, value_name = "DURATION", default_value = "2h", value_parser = duration)]
    pub(crate) ttl: Duration,

    #[command(flatten)]
    pub(crate) wait: WaitFlag,

    /// Show what would change, without changing anything
    #[arg(long)]
    pub(crate) dry_run: bool,
}

#[derive(Clone, Copy, clap::Args)]
pub(crate) struct WaitFlag {
    /// The longest wait for one firewall [default: 30m for an update, 3m for a rule to take effect]
    #[arg(long = "wait", value_name = "DURATION", env = "TFLATCH_WAIT", value_parser = duration)]
    pub(crate) limit: Option<Duration>,
}

impl LeaseFlags {
    pub(crate) fn options<'a>(&'a self, supervisor: &'a Supervisor) -> Options<'a> {
        Options {
            ip: self.ip,
            ip_lookup: &self.ip_lookup,
            ttl: self.ttl,
            dry_run: self.dry_run,
            force: false,
            has_tunnel: false,
            excluded: &[],
            runner: Runner::default(),
            outer: None,
            stop: supervisor.stop(),
        }
    }

    /// Starts `tflatch lease watch`.
    pub(crate) fn start_watchdog(
        &self,
        lease: &str,
        supervisor: &Supervisor,
        options: &LoadOptions,
        call: &TerraformCall,
        outer: Option<&Link>,
    ) -> Result<Watchdog, Error> {
        let failed =
            |cause: String| Error::Failed(format!("cannot start the lease's watchdog: {cause}"));
        let program = own_program().map_err(|error| {
            failed(format!(
                "tflatch's own program was not found ({error}); check that /proc is mounted"
            ))
        })?;
        let outputs = supervisor
            .readers()
            .map_err(|error| failed(error.to_string()))?;
        let mut command = Command::new(program);
        command.args(["lease", "watch", lease]).args(
            self.wait
                .limit
                .map(|limit| format!("--wait={}s", limit.as_secs())),
        );
        if let Some(outer) = outer {
            command.arg("--within").arg(&outer.socket);
        }
        Watchdog::start(command, options, call, outputs)
    }
}

pub(crate) fn duration(text: &str) -> Result<Duration, String> {
    parse_duration_in(text, &(Duration::from_secs(1)..=LONGEST))
}
