//! Accepts connections. axum's own loop would wait for ever for a request's headers.

use std::pin::Pin;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// How long requests in flight get to finish. Docker kills a container after 10 s.
const GRACE: Duration = Duration::from_secs(5);

/// Closing on a body that is still coming would reset the connection, and the sender might lose our refusal.
/// So what comes is thrown away for so long.
const LINGER: Duration = Duration::from_secs(5);

/// Serves until `stop` completes, and then until the requests in flight are answered.
pub async fn serve(
    mut listener: TcpListener,
    app: Router,
    idle_timeout: Duration,
    stop: impl Future<Output = ()>,
) {
    let (connections, stopping, mut stop) =
        (TaskTracker::new(), CancellationToken::new(), std::pin::pin!(stop));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(idle_timeout);
    loop {
        let (stream, _) = tokio::select! {
            accepted = Listener::accept(&mut listener) => accepted,
            () = &mut stop => break,
        };
        // Without it, a small reply can wait 40 ms for an acknowledgement.
        let _ = stream.set_nodelay(true);
        let mut connection =
            http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(app.clone()));
        let stopping = stopping.child_token();
        connections.spawn(async move {
            if stopping.run_until_cancelled(&mut connection).await.is_none() {
                Pin::new(&mut connection).graceful_shutdown();
                let _ = (&mut connection).await;
            }
            let (mut stream, mut nowhere) =
                (connection.into_parts().io.into_inner(), tokio::io::sink());
            let _ = stream.shutdown().await;
            let rest = tokio::time::timeout(LINGER, tokio::io::copy(&mut stream, &mut nowhere));
            stopping.run_until_cancelled(rest).await;
        });
    }
    drop(listener);
    stopping.cancel();
    connections.close();
    let _ = tokio::time::timeout(GRACE, connections.wait()).await;
}
