//! What the steps of relaying and admitting cost, with no system call among them.

mod datagrams;
mod routes;
mod tickets;

fn main() {
    divan::main();
}
