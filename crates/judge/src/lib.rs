//! The protocol's requirements, and the monitor that judges a transcript by them.
