//! `tflatch whoami`.
