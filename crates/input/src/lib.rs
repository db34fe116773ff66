//! Reads the files that users write, and says where they are wrong.
