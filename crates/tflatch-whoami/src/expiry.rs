//! Credentials that nothing renews during a run, and that are about to end.

use jiff::SignedDuration;
use tflatch_access::AccessMap;
use tflatch_auth::azure::storage::Access;
use tflatch_auth::{Choice, Machine, Source};
use tflatch_claims::roughly;

use crate::blocks::Known;
use crate::chain::Chain;
use crate::resolver::Resolver;
use crate::target::Target;

/// A credential with less time left than this is about to end.
const SOON: SignedDuration = SignedDuration::from_mins(5);
/// The time that is enough for one which is exchanged for a longer session as each client starts.
/// Some CI systems never give an OIDC token more than five minutes.
const TO_EXCHANGE: SignedDuration = SignedDuration::from_mins(2);

/// A credential that is about to end, or has ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ending {
    /// Where it is set, such as `AWS_ACCESS_KEY_ID`.
    origin: String,
    left: SignedDuration,
    is_exchanged: bool,
    /// How to get a new one.
    pub renewal: &'static str,
}

impl Ending {
    pub(crate) fn of(target: &Target, choice: &Choice, machine: &Machine) -> Option<Self> {
        const OIDC: &str =
            "get a new OIDC token just before this step, or let Terraform request its own";
        let stated = || target.describe(machine).expires;
        let (end, is_exchanged, renewal) = match target {
            Target::Aws(credential, _) => (
                credential.fixed_end(machine),
                credential.assumes_role(),
                "get new keys, or use a source that renews itself, such as an SSO profile or `credential_process`",
            ),
            Target::Google(google, _) if google.credential.is_fixed() => (
                stated(),
                false,
                "get a new access token, or use application default credentials, which renew themselves",
            ),
            Target::Storage(storage) if matches!(storage.access, Access::Sas(_)) => {
                (stated(), false, "make a new SAS token")
            }
            Target::Azure(_) | Target::KeyVault(..) | Target::Storage(_) => (stated(), true, OIDC),
            Target::Cluster(cluster) => {
                let user = &cluster.connection.user;
                // A plugin is run again, and a file is read again.
                let is_fixed = user.exec.is_none()
                    && user.token_file.is_none()
                    && cluster.issuer.is_none()
                    && choice.source() != Source::InCluster;
                let renewal = "get a new one, or use an `exec` block, which renews it";
                (is_fixed.then(stated).flatten(), false, renewal)
            }
            _ => return None,
        };
        let left = machine.now().duration_until(end?);
        let origin = choice.winner.as_ref()?.origin.to_string();
        (left < SOON).then_some(Self {
            origin,
            left,
            is_exchanged,
            renewal,
        })
    }

    /// Whether its time is up.
    pub fn has_ended(&self) -> bool {
        !self.left.is_positive()
    }

    /// Whether an apply that starts now is likely to outlast it.
    pub fn would_fail_an_apply(&self) -> bool {
        !self.is_exchanged || self.left < TO_EXCHANGE
    }
}

impl std::fmt::Display for Ending {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (origin, time) = (&self.origin, roughly(self.left));
        if self.has_ended() {
            write!(f, "the credential in {origin} expired {time} ago")
        } else {
            write!(
                f,
                "the credential in {origin} expires in {time}, and Terraform cannot renew it"
            )
        }
    }
}

/// Those of the backend and of the providers in use, each with the clients that have it. This
/// sends no request and runs no program.
pub fn ending_credentials(map: &AccessMap, machine: &Machine) -> Vec<(Ending, Vec<String>)> {
    let machine = &machine.clone().at_time(machine.now());
    let resolver = Resolver::new(map, Known::Nothing, machine);
    let mut all: Vec<(Ending, Vec<String>)> = Vec::new();
    for route in map.routes.iter().filter(|route| !route.is_idle()) {
        let ending = Chain::of(map, route).and_then(|chain| {
            let selection = chain.select(&resolver.arguments(route).block, machine);
            Ending::of(&selection.credential.ok()?, &selection.choice, machine)
        });
        let (Some(ending), client) = (ending, route.client.to_string()) else {
            continue;
        };
        match all.iter_mut().find(|(known, _)| *known == ending) {
            Some((_, clients)) => clients.push(client),
            None => all.push((ending, vec![client])),
        }
    }
    all
}
