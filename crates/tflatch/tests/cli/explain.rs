//! `tflatch explain`.
