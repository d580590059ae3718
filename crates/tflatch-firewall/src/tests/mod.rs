//! Whole leases, with a real journal and real configuration files, against a firewall in memory.

mod applies;
mod machines;
mod memory;
mod sessions;

/// A journal as the first release wrote it. Every later release must read it.
pub(crate) const VERSION_1: &str = r#"{"version":1,"id":"5f1c09ab","address":"203.0.113.7","opened":"2026-03-01T10:00:00Z","until":"2026-03-01T12:00:00Z","is_timed":true,"is_closing":false,"is_closed":false,"child":{"leader":{"pid":4242,"started":"0"},"mark":"TFLATCH_RUN_0A1B2C3D"},"gates":[{"gate":"eks:main","sign_in":{"root":"/infra","client":"provider.aws","region":"eu-west-1","account":"111122223333"},"claims":[{"address":"203.0.113.7","holder":"5f1c09ab","is_settled":true,"update":null}]}],"files":["/infra/zz_tflatch_5f1c09ab_override.tf"]}"#;
