//! A new token for a user who has lost theirs.

use super::data_dir::{DataDir, HEADER};
use super::{Cli, Outcome};
use crate::service::TOKEN_TRUSTED_FOR;
use crate::store::Store;
use crate::store::tokens::secret_from;

#[tokio::main(flavor = "current_thread")]
pub async fn replace(cli: &Cli, name: &str, all: bool) -> Outcome {
    let directory = DataDir::existing(&cli.data_dir)?;
    let store = Store::open(&directory.database(), &cli.limits).await?;
    let (user, secret) = (store.user(name).await?, secret_from(rand::random()));
    // The file first: should this be cut short, the next start goes by it.
    if user.admin {
        directory.save_admin_token(&secret)?;
    }
    let revoked = store.replace_tokens(user.seq, &secret, all).await?;
    store.close().await;
    tokio::time::sleep(TOKEN_TRUSTED_FOR).await;
    eprintln!("Tokens of {} that no longer work: {revoked}.", user.name);
    match user.admin {
        true => eprintln!("The new one is in {}.", directory.auth_file().display()),
        false => println!("{HEADER}{secret}"),
    }
    Ok(())
}
