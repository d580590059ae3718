//! `tflatch token`.
