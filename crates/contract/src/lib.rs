//! The step catalogue, its directives, and the lines that programs print.
