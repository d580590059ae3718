//! Lengths of time, as every flag takes them.

use std::ops::RangeInclusive;
use std::time::Duration;

use jiff::SignedDuration;

/// Reads `90s`, `10m`, `2h` or `1h30m`. A bare number is seconds.
pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let with_unit = || Duration::try_from(text.parse::<SignedDuration>().ok()?).ok();
    (text.parse().ok().map(Duration::from_secs))
        .or_else(with_unit)
        .ok_or("write a time such as 90s, 45m or 2h")
}

/// The same, for a flag that has limits.
pub fn parse_duration_in(
    text: &str,
    limits: &RangeInclusive<Duration>,
) -> Result<Duration, String> {
    let length = parse_duration(text).ok();
    length
        .filter(|length| limits.contains(length))
        .ok_or_else(|| {
            let shown =
                |end: &Duration| SignedDuration::try_from(*end).unwrap_or(SignedDuration::MAX);
            let (least, most) = (shown(limits.start()), shown(limits.end()));
            format!("write a time from {least:#} to {most:#}, such as 90s or 45m")
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_number_is_seconds() {
        for (text, seconds) in [("0", 0), ("90", 90), ("90s", 90), ("1h30m", 5400)] {
            assert_eq!(parse_duration(text), Ok(Duration::from_secs(seconds)));
        }
        for bad in ["", "-1", "-1s", "soon"] {
            assert!(parse_duration(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_refusal_names_the_limits() {
        let limits = Duration::from_secs(1)..=Duration::from_hours(168);
        assert_eq!(parse_duration_in("168h", &limits), Ok(*limits.end()));
        let refusal = parse_duration_in("0", &limits).unwrap_err();
        assert!(refusal.contains("from 1s to 168h"), "{refusal}");
    }
}
