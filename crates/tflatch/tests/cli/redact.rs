//! `tflatch redact`.
