//! A client with one token.

use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};

use crate::app::{Reply, each, job_path, merged, path, send};

#[derive(Clone)]
pub struct Caller {
    pub address: String,
    pub token: String,
    client: Client,
}

impl Caller {
    pub fn new(address: String, token: String) -> Self {
        Self { address, token, client: Client::builder().no_proxy().build().unwrap() }
    }

    pub fn with_token(&self, token: &Value) -> Self {
        Self { token: token.as_str().unwrap().to_owned(), ..self.clone() }
    }

    pub async fn add_user(&self, name: &str) -> Self {
        self.with_token(&self.post("/v1/users", json!({"name": name})).await.expect(201)["token"])
    }

    pub async fn add_token(&self, terms: Value) -> Self {
        self.with_token(&self.post("/v1/tokens", terms).await.expect(201)["token"])
    }

    /// `item` is such as `models/species`.
    pub async fn share(&self, item: &str, user: &str) {
        self.post(&format!("/v1/{item}/shares"), json!({"user": user})).await.expect(200);
    }

    /// Trains on `penguins`, with more fields in the request.
    pub async fn train_species(&self, name: &str, more: Value) -> Value {
        self.train(merged(json!({"name": name, "dataset": "penguins", "algorithm": "linear", "target": "species"}), more)).await
    }

    /// The field `name` of each item of the list at `path`.
    pub async fn listed(&self, path: &str, name: &str) -> Value {
        each(&self.get(path).await.expect(200)["items"], name)
    }

    pub async fn patch(&self, path: &str, body: Value) -> Reply {
        send(self.request(Method::PATCH, path).body(body.to_string())).await
    }

    pub async fn put(&self, path: &str) -> Reply {
        send(self.request(Method::PUT, path)).await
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
