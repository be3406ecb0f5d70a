//! The API's life, and the operator listener.

mod lifecycle;
