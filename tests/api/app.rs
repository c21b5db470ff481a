//! A server on a temporary directory, and a client for it.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};

use reqwest::header::HeaderMap;
use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_trainyard");

pub struct App {
    pub home: TempDir,
    pub address: String,
    pub token: String,
    process: Child,
    flags: Vec<String>,
    client: Client,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    /// Null unless the reply is JSON.
    pub json: Value,
}

/// Starts `command` on a free port, and returns it with its address.
pub fn launch(command: &mut Command) -> (Child, String) {
    command.env("TRAINYARD_LISTEN", "127.0.0.1:0").env("RUST_LOG", "error");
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
        let line = std::fs::read_to_string(home.path().join("trainyard-data/admin-auth")).unwrap();
        let token = line.trim().strip_prefix("Authorization: Bearer ").unwrap().to_owned();
        let flags = flags.iter().map(ToString::to_string).collect();
        Self {
            home,
            address,
            token,
            process,
            flags,
            client: Client::builder().no_proxy().build().unwrap(),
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
        (self.process, self.address) =
            launch(Command::new(BINARY).current_dir(&self.home).args(&self.flags));
    }

    pub fn crash_and_restart(&mut self) {
        self.stop("KILL");
        self.resume();
    }

    pub fn anonymous(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("http://{}{path}", self.address))
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.anonymous(method, path).bearer_auth(&self.token)
    }

    pub async fn get(&self, path: &str) -> Reply {
        send(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: impl ToString) -> Reply {
        send(self.request(Method::POST, path).body(body.to_string())).await
    }

    pub async fn delete(&self, path: &str) -> Reply {
        send(self.request(Method::DELETE, path)).await
    }

    pub async fn upload(&self, name: &str, file: impl ToString) -> Value {
        self.post(&format!("/v1/datasets?name={name}"), file).await.expect(201)
    }

    /// Uploads a file with the options in `query`.
    pub async fn try_upload(&self, file: impl AsRef<[u8]>, query: &str) -> Reply {
        send(
            self.request(Method::POST, &format!("/v1/datasets?{query}"))
                .body(file.as_ref().to_vec()),
        )
        .await
    }

    /// The rows that a file is read as, and the codes of the warnings.
    pub async fn read(&self, file: impl AsRef<[u8]>, query: &str) -> (Value, Value) {
        let reply = self.try_upload(&file, query).await;
        assert_eq!(reply.status, 201, "{}: {}", String::from_utf8_lossy(file.as_ref()), reply.text);
        let rows = self
            .get(&format!("/v1/datasets/{}/rows?limit=1000", reply.json["id"].as_str().unwrap()))
            .await;
        (rows.json["rows"].clone(), each(&reply.json["warnings"], "code"))
    }

    pub async fn try_train(&self, request: Value) -> Reply {
        self.post("/v1/models?wait=600", request).await
    }

    pub async fn train(&self, request: Value) -> Value {
        self.try_train(request).await.expect(201)
    }

    /// Uploads `file` and trains on all of it, unscaled, unless `request` says otherwise.
    pub async fn try_fit(&self, file: impl ToString, request: Value) -> Reply {
        let dataset = self.post("/v1/datasets", file).await.expect(201);
        let plain = json!({"dataset": dataset["id"], "preprocess": {"scale": "none"}, "test": {"method": "none"}});
        self.try_train(merged(plain, request)).await
    }

    pub async fn fit(&self, file: impl ToString, request: Value) -> Value {
        self.try_fit(file, request).await.expect(201)
    }

    pub async fn predict(&self, model: &Value, rows: impl ToString) -> Value {
        self.post(&path(model, "/predict"), rows).await.expect(200)
    }

    /// The metrics of `model` on `rows`. `query` is empty, or starts with `&`.
    pub async fn evaluate(&self, model: &Value, rows: impl ToString, query: &str) -> Value {
        self.post(&path(model, &format!("/evaluations?wait=600{query}")), rows).await.expect(201)["metrics"].take()
    }

    /// `query` is empty, or starts with `?`.
    pub async fn assignments(&self, model: &Value, query: &str) -> Value {
        self.get(&path(model, &format!("/assignments{query}"))).await.expect(200)
    }

    pub async fn details(&self, model: &Value) -> Value {
        self.get(&path(model, "/details")).await.expect(200)
    }

    /// The points of a finished fit's learning curve.
    pub async fn curve(&self, model: &Value) -> Vec<Value> {
        let events = self.get(&job_path(model, "/events")).await.text;
        let points = events
            .lines()
            .filter_map(|line| serde_json::from_str(line.strip_prefix("data:")?).ok());
        points.filter(|point: &Value| point["step"].is_number()).collect()
    }

    /// The lines of a prediction as CSV.
    pub async fn predict_csv(&self, model: &Value, rows: &str) -> Vec<String> {
        let request =
            self.request(Method::POST, &path(model, "/predict")).header("accept", "text/csv");
        send(request.body(rows.to_owned())).await.text.lines().map(str::to_owned).collect()
    }

    /// Starts a fit on `penguins` that would take days.
    pub async fn start_endless_fit(&self, name: &str) -> Value {
        let params = json!({"epochs": 10_000_000, "hidden": [64]});
        let request = json!({"name": name, "dataset": "penguins", "algorithm": "mlp", "target": "species", "params": params});
        self.post("/v1/models", request).await.expect(202)
    }

    /// Returns once the job that makes `model` has reported a point of its curve.
    pub async fn await_progress(&self, model: &Value) {
        let mut events =
            self.request(Method::GET, &job_path(model, "/events")).send().await.unwrap();
        while !String::from_utf8_lossy(&events.chunk().await.unwrap().unwrap()).contains("data:") {}
    }

    pub async fn job_of(&self, model: &Value) -> Value {
        self.get(&job_path(model, "")).await.expect(200)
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
