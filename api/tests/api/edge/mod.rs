//! What comes before the routes.

mod bad_input;
