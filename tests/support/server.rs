//! A server on the loopback address that answers as a test tells it to, for webhooks and for the faults that a real store never has.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

/// A request, as far as the tests look at it.
pub struct Request {
    /// The method and the target, such as `GET /bucket/in.csv`.
    pub line: String,
    /// In lower case.
    pub headers: Vec<String>,
    pub body: Vec<u8>,
}

/// Gives the server's URL. `answer` gives the status and the body.
pub fn serve(answer: impl Fn(&Request) -> (u16, String) + Send + Sync + 'static) -> String {
    let (server, answer) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(answer));
    let url = format!("http://{}", server.local_addr().unwrap());
    std::thread::spawn(move || {
        for client in server.incoming() {
            let answer = answer.clone();
            // A client that has given up is no fault of the server's.
            std::thread::spawn(move || respond(client?, answer.as_ref()));
        }
    });
    url
}

fn respond(client: TcpStream, answer: &dyn Fn(&Request) -> (u16, String)) -> std::io::Result<()> {
    let mut client = BufReader::new(client);
    let mut head = client.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let line = head.next().unwrap_or_default().replace(" HTTP/1.1", "");
    let headers: Vec<_> = head.map(|header| header.to_lowercase()).collect();
    let header = |name: &str| headers.iter().find_map(|header| header.strip_prefix(name));
    let mut body = vec![0; header("content-length: ").map_or(0, |length| length.parse().unwrap())];
    client.read_exact(&mut body)?;
    let request = Request { line, headers: headers.clone(), body };

    let (mut status, body) = answer(&request);
    let mut headers = format!("ETag: \"1\"\r\nConnection: close\r\nContent-Length: {}\r\n", body.len());
    // The tests' objects are so small that a range is always the whole.
    if status == 200 && header("range: ").is_some() {
        status = 206;
        headers += &format!("Content-Range: bytes 0-{}/{}\r\n", body.len() - 1, body.len());
    }
    write!(client.get_mut(), "HTTP/1.1 {status} Answer\r\n{headers}\r\n{body}")
}
