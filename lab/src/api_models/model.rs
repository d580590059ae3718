//! One API's model, as `xtask/src/api_models.py` exports it from the vendor's SDK.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::sync::{Arc, Mutex};

use serde::Deserialize;

use crate::Request;
use crate::support::{self, lock};

#[derive(Deserialize)]
pub(super) struct Model {
    operations: Vec<Operation>,
    pub(super) shapes: HashMap<String, Shape>,
    /// AWS's errors, by the name in `X-Amzn-ErrorType`.
    #[serde(default)]
    pub(super) errors: HashMap<String, NamedError>,
}

#[derive(Deserialize)]
pub(super) struct Operation {
    pub(super) name: String,
    method: String,
    /// With placeholders, as in `/clusters/{name}`.
    path: String,
    /// The query's, or for EC2 the form's.
    pub(super) parameters: Shape,
    pub(super) body: Option<Shape>,
    /// The statuses of success.
    pub(super) statuses: Vec<u16>,
    pub(super) reply: Option<Shape>,
    pub(super) error: Option<Shape>,
}

#[derive(Deserialize)]
pub(super) struct NamedError {
    pub(super) status: u16,
    pub(super) shape: Shape,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(super) enum Shape {
    Any,
    Boolean,
    Integer,
    Number,
    String,
    Timestamp,
    Enum { values: Vec<String> },
    List { of: Box<Shape> },
    Map { of: Box<Shape> },
    Object { fields: BTreeMap<String, Field> },
    Named { name: String },
}

#[derive(Deserialize)]
pub(super) struct Field {
    pub(super) shape: Shape,
    pub(super) required: bool,
    pub(super) read_only: bool,
}

impl Model {
    /// Each worker reads a model once.
    pub(super) fn of(api: &str) -> Result<Arc<Self>, String> {
        static LOADED: Mutex<BTreeMap<String, Arc<Model>>> = Mutex::new(BTreeMap::new());
        let mut loaded = lock(&LOADED);
        if !loaded.contains_key(api) {
            let json = fs::read(support::path(format!("kit/api-models/{api}.json")))
                .map_err(|_| format!("no model of `{api}`; add it in xtask/src/api_models.rs"))?;
            let model = serde_json::from_slice(&json).map_err(|error| format!("{api}: {error}"))?;
            loaded.insert(api.to_owned(), Arc::new(model));
        }
        Ok(Arc::clone(&loaded[api]))
    }

    /// EC2's operations share one path, and `action` tells them apart.
    pub(super) fn operation(&self, request: &Request, action: Option<&str>) -> Option<&Operation> {
        let segments = request.segments();
        self.operations
            .iter()
            .filter(|operation| action.is_none_or(|action| operation.name == action))
            .filter(|operation| operation.method == request.method && operation.serves(&segments))
            .min_by_key(|operation| operation.path.matches('{').count())
    }
}

impl Operation {
    fn serves(&self, segments: &[&str]) -> bool {
        let template = || self.path.split('/').filter(|part| !part.is_empty());
        // Azure's `{scope}` stands for a whole resource id.
        let has_scope = self.path.starts_with("/{scope}/");
        let (wanted, given) = (template().count(), segments.len());
        (given == wanted || has_scope && given > wanted)
            && template()
                .rev()
                .zip(segments.iter().rev())
                .all(|(part, segment)| {
                    // Google puts a verb after a name, as in `{clusterId}:setAddons`.
                    match part.split_once('}') {
                        Some((_, verb)) => segment.ends_with(verb),
                        None => part.eq_ignore_ascii_case(segment),
                    }
                })
    }
}
