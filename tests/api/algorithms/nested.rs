//! `pairwise` and `cascade`. Each beats a single network with as many hidden units as all its stages together.

use std::f64::consts::PI;

use serde_json::{Value, json};

use crate::app::{App, assert_close, each, merged, number};
use crate::tables::{IRIS, generate, noise, uniform};

fn network(hidden: usize) -> Value {
    json!({"algorithm": "mlp", "params": {"hidden": [hidden]}})
}

/// Returns the cascade, its details, and the test scores of it and of the single network.
async fn contest(
    app: &App,
    file: &str,
    params: Value,
    hidden: usize,
    metric: &str,
) -> (Value, Value, [f64; 2]) {
    let common = json!({"dataset": app.upload("table", file).await["id"], "target": "y", "test": {"fraction": 0.4}});
    let params = merged(params, json!({"base": network(hidden)}));
    let cascade =
        app.train(merged(common.clone(), json!({"algorithm": "cascade", "params": params}))).await;
    let details = app.details(&cascade).await;
    let single = app
        .train(merged(common, network(hidden * details["stages"].as_array().unwrap().len())))
        .await;
    let scores = [&cascade, &single].map(|model| number(&model["metrics"]["test"][metric]));
    (cascade, details, scores)
}

#[tokio::test]
async fn by_classes_a_later_stage_tells_apart_those_that_lie_close() {
    let app = App::start();
    // Two classes lie far off, and two are rings around one point.
    let file = generate("a,b,y", 1200, |row, random| {
        let (turn, ring) = (PI * uniform(random), (row % 4) as f64 - 1.0 + 0.12 * noise(random));
        let [a, b] = match row % 4 {
            0 => [900.0 + 40.0 * noise(random), 40.0 * noise(random)],
            1 => [40.0 * noise(random), 900.0 + 40.0 * noise(random)],
            _ => [ring * turn.cos(), ring * turn.sin()],
        };
        format!("{a},{b},{}", ["A", "B", "C", "D"][row % 4])
    });
    let (model, details, [cascade, single]) = contest(&app, &file, json!({}), 6, "accuracy").await;
    assert!(cascade >= 0.98 && single < 0.85, "{cascade} against {single}");
    assert_eq!(each(&details["stages"], "classes"), json!([["A", "B", ["C", "D"]], ["C", "D"]]));
    assert_eq!(each(&details["stages"], "rows"), json!([720, 360]));
    let answers = app.predict(&model, "a,b\n900,0\n0,2").await;
    assert_eq!((&answers["predictions"], &answers["stage"]), (&json!(["A", "D"]), &json!([1, 2])));
}

#[tokio::test]
async fn by_confidence_a_later_stage_learns_the_fine_border() {
    let app = App::start();
    // Most rows lie far to one side. The others lie in a thin strip, where the border winds.
    let file = generate("a,b,y", 2000, |row, random| {
        let (a, near) = (uniform(random), uniform(random));
        let b = if row % 3 == 0 { near } else { 1e5 * (near + near.signum()) };
        format!("{a},{b},{}", if b > (2.0 * PI * a).sin() { "above" } else { "below" })
    });
    let (model, details, [cascade, single]) =
        contest(&app, &file, json!({"by": "confidence"}), 5, "accuracy").await;
    assert!(cascade > 0.97 && cascade > single + 0.04, "{cascade} against {single}");
    let shares: Vec<f64> = details["stages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|x| number(&x["share_answered"]))
        .collect();
    assert!(
        (2.0 / 3.0..0.9).contains(&shares[0]) && (shares.iter().sum::<f64>() - 1.0).abs() < 1e-12,
        "{shares:?}"
    );
    let stages = &app.predict(&model, "a,b\n0.1,150000\n0.5,0.1").await["stage"];
    assert!(stages[0] == 1 && number(&stages[1]) > 1.0, "{stages}");
}

#[tokio::test]
async fn a_later_stage_gets_further_features() {
    let app = App::start();
    let file = generate("cheap,dear,y", 600, |_, random| {
        let (cheap, dear) = (4.0 * uniform(random), uniform(random));
        format!("{cheap},{dear},{}", cheap + dear > 0.0)
    });
    for groups in [json!([["dear"]]), json!([["cheap"], ["dear"]])] {
        let model = app.fit(&file, json!({"algorithm": "cascade", "target": "y", "params": {"base": "linear", "feature_groups": groups, "stages": 2}})).await;
        assert_eq!(
            each(&app.details(&model).await["stages"], "features"),
            json!([["cheap"], ["cheap", "dear"]])
        );
        assert!(number(&model["metrics"]["train"]["accuracy"]) > 0.97, "{model}");
    }
}

#[tokio::test]
async fn by_regimes_each_operating_mode_gets_its_own_regressor() {
    let app = App::start();
    let file = generate("load,heat,y", 900, |row, random| {
        let (mode, load, heat) = (row % 3, uniform(random), uniform(random));
        let y = [(3.0 * load).sin() + heat, load * heat * 2.0, (3.0 * heat).cos() - load][mode];
        format!(
            "{},{},{}",
            [0.0, 100.0, 300.0][mode] + load,
            [0.0, 200.0, 50.0][mode] + heat,
            y + 0.02 * noise(random)
        )
    });
    let (model, details, [cascade, single]) = contest(&app, &file, json!({}), 5, "rmse").await;
    assert!(cascade < 0.04 && single > 3.0 * cascade, "{cascade} against {single}");
    assert_eq!(each(&details["stages"], "mode"), json!([0, 1, 2]));
    let modes = &app.predict(&model, "load,heat\n0,0\n100,200\n300,50\n0.5,0.5").await["mode"];
    assert!(modes[0] == modes[3] && modes[0] != modes[1] && modes[1] != modes[2], "{modes}");
}

#[tokio::test]
async fn a_column_that_names_the_modes_gives_one_for_each() {
    let file = generate("m,x,y", 450, |row, random| {
        let x = uniform(random);
        format!("m{},{x},{}", row % 15, (row % 15) as f64 * x)
    });
    let params = json!({"regime_features": ["m"], "base": "linear"});
    let model = App::start()
        .fit(file, json!({"algorithm": "cascade", "target": "y", "params": params}))
        .await;
    assert!(number(&model["metrics"]["train"]["rmse"]) < 1e-3, "{model}");
}

#[tokio::test]
async fn pairwise_has_a_classifier_for_each_pair_and_follows_their_vote() {
    let app = App::start();
    let file = generate("a,b,y", 300, |row, random| {
        format!("{},{},k{}", noise(random), noise(random), row % 5)
    });
    let model = app
        .fit(&file, json!({"algorithm": "pairwise", "target": "y", "params": {"base": "linear"}}))
        .await;
    let pairs = each(&app.details(&model).await["pairs"], "classes");
    assert_eq!((pairs.as_array().unwrap().len(), &pairs[4]), (10, &json!(["k1", "k2"])));
    let answers = app.predict(&model, &file).await;
    for (class, votes) in
        answers["predictions"].as_array().unwrap().iter().zip(answers["votes"].as_array().unwrap())
    {
        let votes: Vec<f64> = votes.as_array().unwrap().iter().map(number).collect();
        let own = votes[class.as_str().unwrap()[1..].parse::<usize>().unwrap()];
        assert!(
            votes.iter().sum::<f64>() == 10.0 && votes.iter().all(|&other| other <= own),
            "{class}: {votes:?}"
        );
    }
}

#[tokio::test]
async fn coupling_restores_probabilities_that_the_pairs_agree_on() {
    let app = App::start();
    let mut answers = Vec::new();
    let base = json!({"algorithm": "pnn", "params": {"spread": 2}});
    for request in [base.clone(), json!({"algorithm": "pairwise", "params": {"base": base}})] {
        let model = app.fit(IRIS, merged(request, json!({"target": "target"}))).await;
        answers.push(app.predict(&model, IRIS).await["probabilities"].take());
    }
    assert_close(&answers[0], &answers[1], 1e-9);
}

#[tokio::test]
async fn nested_models_pass_on_their_flags_and_survive_a_restart() {
    let mut app = App::start();
    let base = json!({"algorithm": "pairwise", "params": {"base": "gmdh"}});
    let model = app
        .fit(IRIS, json!({"algorithm": "cascade", "target": "target", "params": {"base": base}}))
        .await;
    let rows = format!("{}\n5.1,3.5,1.4,0.2,\n500,300,100,200,", IRIS.lines().next().unwrap());
    let before = app.predict(&model, &rows).await;
    assert_eq!(before["clamped"], json!([false, true]));
    app.crash_and_restart();
    assert_eq!(app.predict(&model, &rows).await, before);
}
