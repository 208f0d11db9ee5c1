//! A way to a PostgreSQL server on loopback that lets a test act at a chosen statement.

use std::io::{Read, Write, copy};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;

pub enum Turn {
    Pass,
    /// The server never gets this, and the connection ends.
    Cut,
}

/// Gives the URI through it. `watch` is called with what a client sends, before the server gets that.
pub fn watching(uri: &str, watch: impl Fn(&str) -> Turn + Send + Sync + 'static) -> String {
    let mut uri = url::Url::parse(uri).unwrap();
    let port = uri.port().unwrap();
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    uri.set_port(Some(proxy.local_addr().unwrap().port())).unwrap();
    let watch = Arc::new(watch);
    std::thread::spawn(move || {
        for client in proxy.incoming() {
            let mut client = client.unwrap();
            let mut server = TcpStream::connect(("127.0.0.1", port)).unwrap();
            client.set_nodelay(true).and(server.set_nodelay(true)).unwrap();
            let (mut answers, mut to_client) = (server.try_clone().unwrap(), client.try_clone().unwrap());
            std::thread::spawn(move || copy(&mut answers, &mut to_client).and(to_client.shutdown(Shutdown::Both)));
            let watch = watch.clone();
            std::thread::spawn(move || {
                let mut sent = vec![0; 1 << 16];
                while let Ok(length @ 1..) = client.read(&mut sent) {
                    let turn = watch(&String::from_utf8_lossy(&sent[..length]));
                    if matches!(turn, Turn::Cut) || server.write_all(&sent[..length]).is_err() {
                        break;
                    }
                }
                server.shutdown(Shutdown::Both).ok();
            });
        }
    });
    uri.into()
}
