use crate::{
    Cause, RootCause,
    evidence::{Evidence, Group},
    facts::Facts,
};
pub(crate) fn find(_: &Cause, _: &Group, _: &Facts, _: &Evidence) -> Option<RootCause> {
    None
}
