//! A studio's endpoint, for webhooks and platform tickets.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::mpsc,
    thread,
};

use muster_load::service::DEADLINE;
use serde_json::Value;

pub(crate) struct Receiver {
    pub(crate) url: String,
    events: mpsc::Receiver<Value>,
}

impl Receiver {
    /// Answers every request with `status`.
    pub(crate) fn answering(status: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        let (sender, events) = mpsc::channel();
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let Some(event) = body(&stream) else { continue };
                let _ =
                    write!(stream, "HTTP/1.1 {status} \r\nconnection: close\r\ncontent-length: 0\r\n\r\n");
                if sender.send(event).is_err() {
                    break;
                }
            }
        });
        Self { url, events }
    }

    /// Skips to the next event of this type, and returns its `data`.
    pub(crate) fn event(&self, kind: &str) -> Value {
        let mut events = std::iter::from_fn(|| self.events.recv_timeout(DEADLINE).ok());
        events.find(|event| event["type"] == kind).unwrap_or_else(|| panic!("no {kind} came"))["data"].take()
    }
}

fn body(stream: &TcpStream) -> Option<Value> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok())?;
    serde_json::from_reader(reader.take(length)).ok()
}
