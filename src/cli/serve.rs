//! Start-up and shutdown.

use std::io::{IsTerminal, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

use super::data_dir::DataDir;
use super::{Cli, LogFormat, Outcome};
use crate::http;
use crate::service::Service;

/// Not a flag, which every user of the machine could read in `ps`.
const TOKEN_VARIABLE: &str = "TRAINYARD_ADMIN_TOKEN";

#[tokio::main]
pub async fn run(cli: Cli) -> Outcome {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "info,sqlx=error".into());
    // A log on a full disk must not take the server with it.
    let log = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .log_internal_errors(false);
    match cli.log_format {
        LogFormat::Text => log.with_ansi(std::io::stderr().is_terminal()).init(),
        LogFormat::Json => log.json().flatten_event(true).with_span_list(false).init(),
    }
    // Unheard, a limit on the size of files would end the process, and not just fail the write.
    let _file_too_large = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);

    let blame_directory =
        |cause| format!("cannot use the data directory {}: {cause}", cli.data_dir.display());
    let directory = DataDir::open(&cli.data_dir).map_err(blame_directory)?;
    let (token, auth) =
        match std::env::var(TOKEN_VARIABLE).ok().filter(|token| !token.trim().is_empty()) {
            Some(token) => {
                (token.trim().to_owned(), format!("\"Authorization: Bearer ${TOKEN_VARIABLE}\""))
            }
            None => {
                let file = std::path::absolute(directory.auth_file())?;
                (
                    directory.admin_token().map_err(blame_directory)?,
                    shell_word(&format!("@{}", file.display())),
                )
            }
        };
    let listener = TcpListener::bind(&cli.listen).await;
    let listener = listener.map_err(|cause| {
        format!("cannot listen on {}: {cause}. Choose another with --listen.", cli.listen)
    })?;
    let threads = cli.threads.map_or_else(std::thread::available_parallelism, Ok)?.get();
    let idle_timeout = Duration::from_secs(cli.limits.idle_timeout.into());
    let service = Service::start(&directory.database(), cli.limits, &token, threads).await?;
    let app = http::app(service.clone(), cli.cors_origin);
    // A closed pipe is no reason not to serve.
    let _ = std::io::stdout().write_all(welcome(listener.local_addr()?, &auth).as_bytes());

    let stop = async {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
        tracing::info!("stopping");
        service.begin_stopping();
    };
    http::serve(listener, app, idle_timeout, stop).await;
    Ok(service.finish_stopping().await?)
}

fn shell_word(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn welcome(mut address: SocketAddr, auth: &str) -> String {
    let listening = format!("trainyard is listening on http://{address}");
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!(
        r#"{listening}
The API is described at http://{address}/docs. To train on the example table:

  AUTH={auth}
  curl -H "$AUTH" --data-binary @examples/penguins.csv 'http://{address}/v1/datasets?name=penguins'
  curl -H "$AUTH" 'http://{address}/v1/models?wait=60' \
       -d '{{"name": "species", "dataset": "penguins", "algorithm": "mlp", "target": "species"}}'
  curl -H "$AUTH" --data-binary @examples/new-penguins.csv 'http://{address}/v1/models/species/predict'

"#
    )
}
