//! A server on a temporary directory, and what its replies are checked with.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};

use reqwest::RequestBuilder;
use reqwest::header::HeaderMap;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::caller::Caller;

pub const BINARY: &str = env!("CARGO_BIN_EXE_trainyard");

pub struct App {
    pub home: TempDir,
    pub admin: Caller,
    process: Child,
    flags: Vec<String>,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    /// Null unless the reply is JSON.
    pub json: Value,
}

pub fn token_in(header_line: &str) -> String {
    header_line.trim().strip_prefix("Authorization: Bearer ").unwrap().to_owned()
}

/// Starts `command` on a free port, and returns it with its address.
pub fn launch(command: &mut Command) -> (Child, String) {
    if command.get_envs().all(|(name, _)| name != "RUST_LOG") {
        command.env("RUST_LOG", "error");
    }
    command.env("TRAINYARD_LISTEN", "127.0.0.1:0");
    let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    let address = line.trim().split_once("http://").expect("the server starts").1.to_owned();
    (process, address)
}

impl App {
    pub fn start() -> Self {
        Self::with_flags(&[])
    }

    pub fn with_flags(flags: &[&str]) -> Self {
        let home = TempDir::new().unwrap();
        let (process, address) = launch(Command::new(BINARY).current_dir(&home).args(flags));
        let token = token_in(
            &std::fs::read_to_string(home.path().join("trainyard-data/admin-auth")).unwrap(),
        );
        Self {
            home,
            admin: Caller::new(address, token),
            process,
            flags: flags.iter().map(ToString::to_string).collect(),
        }
    }

    /// With the example table uploaded as `penguins`.
    pub async fn with_penguins() -> Self {
        let app = Self::start();
        app.upload("penguins", crate::tables::PENGUINS).await;
        app
    }

    pub fn database(&self) -> PathBuf {
        self.home.path().join("trainyard-data/trainyard.db")
    }

    /// Ends the process with `signal`, such as `KILL` or `TERM`.
    pub fn stop(&mut self, signal: &str) -> ExitStatus {
        let kill = format!("kill -{signal} {}", self.process.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        self.process.wait().unwrap()
    }

    pub fn resume(&mut self) {
        (self.process, self.admin.address) =
            launch(Command::new(BINARY).current_dir(&self.home).args(&self.flags));
    }

    pub fn crash_and_restart(&mut self) {
        self.stop("KILL");
        self.resume();
    }

    /// Runs a subcommand beside the server, and gives what it printed, or else its complaint.
    pub fn command(&self, arguments: &[&str]) -> Result<String, String> {
        let output = Command::new(BINARY).current_dir(&self.home).args(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }
}

/// The app's own requests are the admin's.
impl std::ops::Deref for App {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.admin
    }
}

impl Drop for App {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub async fn send(request: RequestBuilder) -> Reply {
    let response = request.send().await.unwrap();
    let (status, headers) = (response.status().as_u16(), response.headers().clone());
    let text = response.text().await.unwrap();
    Reply { status, headers, json: serde_json::from_str(&text).unwrap_or_default(), text }
}

impl Reply {
    #[track_caller]
    pub fn expect(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        self.json
    }

    /// Asserts a problem document whose `detail` holds each of `words`.
    #[track_caller]
    pub fn refused(self, status: u16, words: &[&str]) -> Value {
        assert_eq!((self.status, &self.json["status"]), (status, &json!(status)), "{}", self.text);
        assert_eq!(self.headers["content-type"], "application/problem+json");
        assert!(self.json["title"].is_string() && self.json["code"].is_string());
        let detail = self.json["detail"].as_str().unwrap();
        assert!(
            words.iter().all(|word| detail.contains(word)),
            "{detail:?} lacks some of {words:?}"
        );
        self.json
    }
}

pub fn path(model: &Value, rest: &str) -> String {
    format!("/v1/models/{}{rest}", model["id"].as_str().unwrap())
}

pub fn job_path(made: &Value, rest: &str) -> String {
    format!("/v1/jobs/{}{rest}", made["job"].as_str().unwrap())
}

pub fn merged(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

pub fn without(object: &Value, name: &str) -> Value {
    object
        .as_object()
        .unwrap()
        .iter()
        .filter(|field| field.0 != name)
        .map(|(name, value)| (name, value.clone()))
        .collect()
}

/// The field `name` of each item of a list.
pub fn each(list: &Value, name: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[name].clone()).collect()
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

pub fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap_or_else(|| panic!("{list} is not a list")).iter().map(number).collect()
}

/// Asserts that two JSON values are equal, but for numbers that differ by at most `tolerance`.
#[track_caller]
pub fn assert_close(found: &Value, expected: &Value, tolerance: f64) {
    fn is_close(a: &Value, b: &Value, tolerance: f64) -> bool {
        match (a, b) {
            (Value::Number(_), Value::Number(_)) => (number(a) - number(b)).abs() <= tolerance,
            (Value::Array(a), Value::Array(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_close(a, b, tolerance))
            }
            (Value::Object(a), Value::Object(b)) => {
                a.keys().eq(b.keys()) && a.keys().all(|key| is_close(&a[key], &b[key], tolerance))
            }
            _ => a == b,
        }
    }
    assert!(
        is_close(found, expected, tolerance),
        "{found} is not within {tolerance} of {expected}"
    );
}
