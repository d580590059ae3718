//! A code of the registry's is more exact than its cause. The table of them lives with the
//! registry's client, which the library that explains must not link.

use tflatch_explain::Explanation;
use tflatch_registry_api::Code;

/// Gives each diagnosis that shows a code that code's meaning and fix.
pub(super) fn sharpen(explanation: &mut Explanation) {
    for diagnosis in &mut explanation.diagnoses {
        let is_named = |code: &&Code| diagnosis.facts.contains(&("code", code.id().to_owned()));
        let Some(code) = Code::ALL.iter().find(is_named) else {
            continue;
        };
        diagnosis.summary = match diagnosis.count {
            1 => code.meaning().to_owned(),
            // The others may have other codes.
            _ => format!("{} The first time: {}", diagnosis.summary, code.meaning()),
        };
        diagnosis.message.clone_from(&diagnosis.summary);
        let (first, rest) = code.fix().split_at(1);
        diagnosis.help = format!("{}{rest}.", first.to_uppercase());
        diagnosis.candidates.clear();
    }
}
