//! A health check for images that hold no curl.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use super::Outcome;

pub fn check(address: &str) -> Outcome {
    let mut stream = TcpStream::connect(address)
        .map_err(|cause| format!("nothing answers at {address}: {cause}"))?;
    stream.set_read_timeout(Some(Duration::from_secs(5)))?;
    stream.write_all(b"GET /readyz HTTP/1.0\r\n\r\n")?;
    let mut reply = String::new();
    stream.read_to_string(&mut reply)?;
    match reply.split(' ').nth(1) {
        Some("200") => Ok(()),
        _ => {
            Err(format!("the server is not ready: {}", reply.lines().next().unwrap_or_default())
                .into())
        }
    }
}
