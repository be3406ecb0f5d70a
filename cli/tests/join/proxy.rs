//! An HTTP proxy before the API, which notes each request and can spoil some.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
    time::Instant,
};

use muster_load::service::Service;

/// What to do to one request.
#[derive(Clone, Copy)]
pub(crate) enum Fault {
    /// The API acts on it, but the caller never hears.
    LoseAnswer,
    RetryAfter(u64),
}

#[derive(Clone)]
pub(crate) struct Seen {
    pub(crate) at: Instant,
    head: String,
}

impl Seen {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

#[derive(Clone)]
pub(crate) struct Proxy {
    pub(crate) url: String,
    api: String,
    seen: Arc<Mutex<Vec<Seen>>>,
    faults: Arc<Mutex<Vec<(&'static str, Fault)>>>,
}

impl Proxy {
    pub(crate) fn before(service: &Service) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            api: service.api.trim_start_matches("http://").into(),
            seen: Arc::default(),
            faults: Arc::default(),
        };
        let serving = proxy.clone();
        thread::spawn(move || {
            for caller in listener.incoming().flatten() {
                let proxy = serving.clone();
                thread::spawn(move || proxy.carry(&caller));
            }
        });
        proxy
    }

    /// Spoils the next request whose first line holds `text`.
    pub(crate) fn spoil(&self, text: &'static str, fault: Fault) {
        self.faults.lock().unwrap().push((text, fault));
    }

    pub(crate) fn heal(&self) {
        self.faults.lock().unwrap().clear();
    }

    pub(crate) fn seen(&self, text: &str) -> Vec<Seen> {
        self.seen.lock().unwrap().iter().filter(|seen| seen.head.contains(text)).cloned().collect()
    }

    fn carry(&self, mut caller: &TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(caller);
        let lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let seen = Seen { head: lines.map(|line| line + "\r\n").collect(), at: Instant::now() };
        let mut body = vec![0; seen.header("content-length").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body)?;
        self.seen.lock().unwrap().push(seen.clone());
        let fault = self.faults.lock().unwrap().extract_if(.., |(text, _)| seen.head.contains(*text)).next();
        if let Some((_, Fault::RetryAfter(seconds))) = fault {
            let head = format!("HTTP/1.1 429 Wait\r\nretry-after: {seconds}\r\nconnection: close\r\n\r\n");
            let problem = r#"{"title":"","status":429,"code":"rate_limited","detail":"wait"}"#;
            return caller.write_all((head + problem).as_bytes());
        }
        let mut api = TcpStream::connect(&self.api)?;
        api.write_all(&[seen.head.as_bytes(), b"connection: close\r\n\r\n", &body].concat())?;
        match fault {
            Some(_) => io::copy(&mut api, &mut io::sink()).map(drop),
            None => io::copy(&mut api, &mut caller).map(drop),
        }
    }
}
