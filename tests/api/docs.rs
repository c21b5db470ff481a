//! The documentation says what the product does.

use std::process::Command;

use reqwest::Method;
use serde_json::{Value, json};

use crate::app::{App, BINARY, send};

const README: &str = include_str!("../../README.md");

/// Runs a page's curl lines, and gives the replies.
fn follow(app: &App, page: &str) -> Vec<Value> {
    std::os::unix::fs::symlink(
        concat!(env!("CARGO_MANIFEST_DIR"), "/examples"),
        app.home.path().join("examples"),
    )
    .unwrap();
    let lines: String = page
        .split("```")
        .filter(|block| block.contains("curl -H"))
        .map(|block| &block["sh".len()..])
        .collect();
    let script = lines.replace("localhost:8080", &app.address);
    let output = Command::new("sh").args(["-ec", &script]).current_dir(&app.home).output().unwrap();
    serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect()
}

#[test]
fn the_readmes_lines_turn_the_penguins_into_predictions() {
    let replies = follow(&App::start(), README);
    assert_eq!(replies[2]["predictions"], json!(["Adelie", "Chinstrap", "Gentoo"]), "{replies:?}");
}

#[test]
fn the_clustering_guide_finds_its_segments_and_its_odd_customer() {
    let app = App::start();
    let replies = follow(&app, include_str!("../../docs/clustering.md"));
    let marks = replies[2]["clusters"]
        .as_array()
        .unwrap()
        .iter()
        .map(|x| json!([x["size"], x["traits"][0]["feature"]]));
    assert_eq!(marks.collect::<Value>(), json!([[150, "orders"], [90, "orders"], [60, "basket"]]));
    assert_eq!(replies[3]["predictions"], json!([0, 0, -1]));
    let file = std::fs::read_to_string(app.home.path().join("segments.csv")).unwrap();
    let outlier = |line: &&str| line.split(',').nth(2).unwrap().parse::<f64>().unwrap() as u32;
    assert!(file.lines().skip(1).max_by_key(outlier).unwrap().contains("C0137"));
}

#[test]
fn the_guide_to_decisions_shows_what_it_says() {
    let replies = follow(&App::start(), include_str!("../../docs/decisions.md"));
    let test = |at: usize, name: &str| replies[at]["metrics"]["test"][name].as_f64().unwrap();
    assert!(test(2, "risk") < 0.6 * replies[2]["metrics"]["baseline"]["risk"].as_f64().unwrap());
    assert!(test(3, "false_alarm_rate") < 0.05 && test(3, "power") > 0.5);
    assert_eq!(replies[1]["verdict"], "overlapping");
    assert_eq!(replies[4]["predictions"], json!(["fault"]));
    assert_eq!(replies[5]["predictions"], json!(["ok"]));
}

#[test]
fn the_guide_to_a_lab_ends_with_a_page_that_predicts() {
    let replies = follow(&App::start(), include_str!("../../docs/lab.md"));
    assert!(replies.iter().all(|reply| reply.get("code").is_none()), "{replies:?}");
    assert_eq!(replies[replies.len() - 1]["predictions"], json!(["Adelie", "Chinstrap", "Gentoo"]));
}

#[tokio::test]
async fn openapi_yaml_is_current() {
    let stored = include_str!("../../openapi.yaml");
    assert!(
        App::start().get("/openapi.yaml").await.text == stored,
        "run `cargo run -- openapi > openapi.yaml`"
    );
    for reference in stored
        .lines()
        .filter_map(|line| line.split_once("$ref: '#").map(|x| x.1.trim_end_matches('\'')))
    {
        let name = reference.strip_prefix("/components/schemas/").unwrap();
        assert!(stored.contains(&format!("\n    {name}:\n")), "{reference} leads nowhere");
    }
}

#[tokio::test]
async fn the_docs_page_needs_nothing_from_elsewhere() {
    let page = send(App::start().anonymous(Method::GET, "/docs")).await;
    assert_eq!(page.status, 200);
    assert!(
        page.text.contains("openapi.yaml")
            && !page.text.contains("<script src")
            && !page.text.contains("<link rel")
    );
}

#[test]
fn every_flag_is_in_the_manual() {
    let help = String::from_utf8(Command::new(BINARY).arg("-h").output().unwrap().stdout).unwrap();
    let flags: Vec<_> = help
        .lines()
        .filter(|line| line.starts_with("      --"))
        .filter_map(|line| line.split_whitespace().next())
        .collect();
    assert!(flags.contains(&"--max-upload"));
    for flag in flags {
        assert!(include_str!("../../docs/operating.md").contains(&format!("`{flag}`")), "{flag}");
    }
}

const ALGORITHMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/algorithms.md");
const TABLE_HEAD: &str = "| Parameter | Meaning |\n| --- | --- |\n";

/// With `UPDATE_DOCS` set, it writes them.
#[tokio::test]
async fn the_manuals_tables_are_made_from_the_declarations() {
    let stored = std::fs::read_to_string(ALGORITHMS).unwrap();
    let mut manual = stored.clone();
    for algorithm in App::start().get("/v1/algorithms").await.json["items"].as_array().unwrap() {
        let row = |(name, param): (&String, &Value)| {
            let description = param["description"].as_str().unwrap().replace('\n', " ");
            let default = Some(&param["default"]).filter(|value| !value.is_null());
            format!(
                "| `{name}` | {description}{} |\n",
                default.map_or(String::new(), |value| format!(" Default: `{value}`."))
            )
        };
        let rows: String =
            algorithm["params"]["properties"].as_object().unwrap().iter().map(row).collect();
        let heading = format!("## `{}`\n", algorithm["name"].as_str().unwrap());
        let section = manual.find(&heading).expect(&heading);
        let start = section + manual[section..].find(TABLE_HEAD).unwrap() + TABLE_HEAD.len();
        let old = manual[start..].split_inclusive('\n').take_while(|line| line.starts_with('|'));
        manual.replace_range(start..start + old.map(str::len).sum::<usize>(), &rows);
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(ALGORITHMS, manual).unwrap();
    }
    assert!(manual == stored, "run `UPDATE_DOCS=1 cargo test docs`");
}

#[tokio::test]
async fn the_manual_has_a_request_that_works_for_each_algorithm() {
    let (app, manual) = (App::with_penguins().await, std::fs::read_to_string(ALGORITHMS).unwrap());
    let mut shown = Vec::new();
    for request in manual.split("```").filter_map(|block| block.strip_prefix("json\n")) {
        shown.push(app.train(serde_json::from_str(request).unwrap()).await["algorithm"].clone());
    }
    for algorithm in app.get("/v1/algorithms").await.json["items"].as_array().unwrap() {
        assert!(shown.contains(&algorithm["name"]), "{}", algorithm["name"]);
    }
}
