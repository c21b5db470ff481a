//! Every operation in the OpenAPI document, tried by those who should get nothing from it.

use reqwest::Method;
use serde_json::{Value, json};

use crate::app::{App, Reply, send};
use crate::caller::Caller;
use crate::tables::{PENGUINS, generate};

/// It is in the owner's names, rows and tags, so no reply to anyone else may hold it.
const SECRET: &str = "hush";
/// These change nothing, although they are not GET.
const HARMLESS_POSTS: [&str; 2] = ["/v1/models/{reference}/predict", "/v1/cluster"];

struct Operation {
    method: Method,
    template: String,
    /// Empty if it is open.
    demands: Vec<String>,
}

async fn operations(app: &App) -> Vec<Operation> {
    let document: Value =
        serde_norway::from_str(&send(app.anonymous(Method::GET, "/openapi.yaml")).await.text)
            .unwrap();
    let mut all = Vec::new();
    for (template, methods) in document["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let demands = serde_json::from_value(operation["security"][0]["token"].clone())
                .unwrap_or_default();
            all.push(Operation {
                method: method.to_uppercase().parse().unwrap(),
                template: template.clone(),
                demands,
            });
        }
    }
    all
}

/// What one user has made: the id of each thing, under the part of the path that names its kind.
async fn possessions(owner: &Caller) -> Value {
    let dataset = owner
        .upload(SECRET, generate("x,kind", 40, |row, _| format!("{row},{SECRET}{}", row / 20)))
        .await;
    let request = json!({"name": SECRET, "tags": [SECRET], "dataset": SECRET, "algorithm": "agglomerative", "target": "kind"});
    let model = owner.train(request).await;
    owner.put(&format!("/v1/models/{SECRET}/aliases/production")).await.expect(200);
    let evaluation = owner
        .post(&format!("/v1/models/{SECRET}/evaluations?wait=60"), json!({"dataset": SECRET}))
        .await
        .expect(201);
    let token =
        owner.post("/v1/tokens", json!({"scope": "read", "description": SECRET})).await.expect(201);
    json!({"datasets": dataset["id"], "models": model["id"], "jobs": model["job"], "evaluations": evaluation["id"], "tokens": token["id"]})
}

impl Operation {
    fn needs(&self, demand: &str) -> bool {
        self.demands.iter().any(|own| own == demand)
    }

    fn path(&self, ids: &Value) -> String {
        let id =
            ids[self.template.split('/').nth(2).unwrap_or_default()].as_str().unwrap_or_default();
        let path = self.template.replace("{reference}", id).replace("{id}", id);
        path.replace("{alias}", "production").replace("{user}", "colleague")
    }

    /// With a body that would be taken, were the caller the owner.
    async fn call(&self, caller: &Caller, ids: &Value) -> Reply {
        let body = match self.template.rsplit('/').next().unwrap() {
            "shares" => json!({"user": "everyone"}),
            "predict" | "evaluations" => json!({"rows": [{"x": 1, "kind": "a"}]}),
            "models" => json!({"dataset": ids["datasets"], "algorithm": "knn", "target": "kind"}),
            _ => json!({}),
        };
        send(caller.request(self.method.clone(), &self.path(ids)).body(body.to_string())).await
    }

    fn names_a_possession(&self) -> bool {
        self.template.contains("{reference}")
            || self.template.contains("{id}")
            || (self.template == "/v1/models" && self.method == Method::POST)
    }
}

#[tokio::test]
async fn every_route_needs_a_token_and_refuses_unknown_parameters() {
    let (app, mut open) = (App::start(), Vec::new());
    for operation in operations(&app).await {
        let Operation { method, template, demands } = &operation;
        let path = template.replace(['{', '}'], "");
        let anonymous = send(app.anonymous(method.clone(), &path)).await;
        if demands.is_empty() {
            open.push((path, anonymous.status));
            continue;
        }
        assert_eq!(anonymous.headers["www-authenticate"], "Bearer");
        anonymous.refused(401, &["no token"]);
        send(app.anonymous(method.clone(), &path).bearer_auth("wrong"))
            .await
            .refused(401, &["not valid"]);
        send(app.request(method.clone(), &format!("{path}?nonsense=1")))
            .await
            .refused(422, &["`nonsense`"]);
        assert!(
            operation.needs("full")
                || method == Method::GET
                || HARMLESS_POSTS.contains(&&**template),
            "{template}"
        );
        assert_eq!(operation.needs("predict"), template == HARMLESS_POSTS[0]);
    }
    assert_eq!(open, [("/healthz".to_owned(), 200), ("/readyz".to_owned(), 200)]);
}

#[tokio::test]
async fn what_is_anothers_answers_exactly_as_what_does_not_exist() {
    let app = App::start();
    let (owner, stranger) = (app.add_user("owner").await, app.add_user("stranger").await);
    app.add_user("colleague").await;
    let ids = possessions(&owner).await;
    owner.share(&format!("models/{SECRET}"), "colleague").await;
    owner.share(&format!("datasets/{SECRET}"), "colleague").await;
    let unused = |id: &str| format!("{}{}", &id[..id.len() - 16], "0123456789abcdef");
    let nothing: Value = ids
        .as_object()
        .unwrap()
        .iter()
        .map(|(kind, id)| (kind, unused(id.as_str().unwrap())))
        .collect();
    let by_name = json!({"datasets": format!("owner:{SECRET}"), "models": format!("owner:{SECRET}@production")});
    let before = owner.get("/v1/audit").await.json;

    let mut callers = vec![(stranger.clone(), "full"), (app.admin.clone(), "full")];
    for scope in ["read", "predict"] {
        callers.push((stranger.add_token(json!({"scope": scope})).await, scope));
    }
    for operation in operations(&app).await.iter().filter(|operation| !operation.demands.is_empty())
    {
        for (caller, scope) in &callers {
            let is_admin = caller.token == app.token;
            if is_admin && operation.needs("admin") && operation.method != Method::GET {
                continue;
            }
            let (reply, what) = (
                operation.call(caller, &ids).await,
                format!("{} {} with {scope}", operation.method, operation.template),
            );
            assert!(!reply.text.contains(SECRET), "{what}: {}", reply.text);
            let rank =
                |scope: &str| ["predict", "read", "full"].iter().position(|known| *known == scope);
            if rank(scope) < rank(&operation.demands[0]) || operation.needs("admin") && !is_admin {
                assert_eq!(reply.status, 403, "{what}");
            } else if operation.names_a_possession() {
                let masked = |reply: &Reply, ids: &Value| {
                    ids.as_object().unwrap().values().fold(reply.text.clone(), |text, id| {
                        text.replace(id.as_str().unwrap(), "ID")
                    })
                };
                assert_eq!(
                    (reply.status, masked(&reply, &ids)),
                    (404, masked(&operation.call(caller, &nothing).await, &nothing)),
                    "{what}"
                );
                assert!(
                    !operation.template.contains("{reference}")
                        || operation.call(caller, &by_name).await.status == 404,
                    "{what}"
                );
            }
        }
    }
    assert_eq!(owner.get("/v1/audit").await.json, before);
    assert_eq!(owner.listed("/v1/models", "aliases").await, json!([["production"]]));
}

#[tokio::test]
async fn a_token_for_one_model_does_nothing_else_and_a_share_changes_nothing() {
    let app = App::start();
    let (owner, colleague) = (app.add_user("owner").await, app.add_user("colleague").await);
    let ids = possessions(&owner).await;
    owner.upload("penguins", PENGUINS).await;
    owner.train_species("other", json!({})).await;
    owner.share(&format!("models/{SECRET}"), "colleague").await;
    let reads = [
        "GET /v1/algorithms",
        "GET /v1/models/{reference}",
        "POST /v1/models/{reference}/predict",
        "GET /v1/models/{reference}/evaluations",
    ];
    let own_jobs = ["GET /v1/jobs/{id}", "GET /v1/jobs/{id}/events", "GET /v1/evaluations/{id}"];
    let cases = [
        (owner.add_token(json!({"scope": "predict", "model": SECRET})).await, vec![reads[2]]),
        (
            owner.add_token(json!({"scope": "read", "model": SECRET})).await,
            [&reads[..], &own_jobs].concat(),
        ),
        (owner.add_token(json!({"scope": "predict", "model": "other"})).await, vec![]),
        (owner.add_token(json!({"scope": "read", "model": "other"})).await, vec![reads[0]]),
        (colleague.clone(), [&reads[1..], &["POST /v1/models/{reference}/evaluations"]].concat()),
    ];
    for (caller, mut expected) in cases {
        let mut allowed = Vec::new();
        for operation in
            operations(&app).await.iter().filter(|operation| !operation.demands.is_empty())
        {
            let is_tried = caller.token != colleague.token || operation.names_a_possession();
            if is_tried && operation.call(&caller, &ids).await.status < 400 {
                allowed.push(format!("{} {}", operation.method, operation.template));
            }
        }
        allowed.sort();
        expected.sort_unstable();
        assert_eq!(allowed, expected);
    }
}
