//! The rules that predict lock-outs.
