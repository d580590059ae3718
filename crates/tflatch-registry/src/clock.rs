//! Times, which are kept as whole seconds since 1970.

use jiff::Timestamp;

/// The time, in seconds.
pub(crate) fn now() -> i64 {
    Timestamp::now().as_second()
}

/// A time in seconds, as RFC 3339 writes it.
pub(crate) fn shown_time(seconds: i64) -> String {
    Timestamp::from_second(seconds).map_or_else(|_| String::new(), |time| time.to_string())
}
