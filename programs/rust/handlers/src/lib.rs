//! The reference pair's protocol logic, independent of any transport.
