//! What several commands read, and the flags that say how.

mod configuration;
mod plan;
mod project;

pub(crate) use configuration::{Configuration, ConfigurationArgs};
pub(crate) use plan::read_plan;
pub(crate) use project::Project;
