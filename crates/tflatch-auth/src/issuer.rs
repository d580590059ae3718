//! Tokens that one provider obtains for another, such as `aws_eks_cluster_auth`'s.

use crate::{Origin, Result, Session, Setting, Token, aws, google, vault};

/// A data source that issues a token, which tflatch can obtain in the same way.
pub enum Issuer {
    /// `aws_eks_cluster_auth`.
    Eks {
        /// Its provider's credential.
        credential: Box<aws::Credential>,
        /// The cluster's name.
        cluster: Setting,
    },
    /// `google_client_config`.
    Google(GoogleSource),
    /// A path of Vault's GCP engine, which makes no lease.
    Vault {
        /// Its provider's credential.
        credential: vault::Credential,
        /// The path, without `/v1/`.
        path: String,
    },
}

/// A Google credential whose `access_token` may come from a data source.
pub struct GoogleSource {
    /// The credential that the block selects.
    pub credential: google::Credential,
    /// Where its `access_token` comes from.
    pub issuer: Option<Box<Issuer>>,
}

impl Issuer {
    /// The token that the data source would read now.
    pub(crate) fn token(&self, session: &Session) -> Result<Token> {
        match self {
            Self::Eks {
                credential,
                cluster,
            } => aws::eks::token(credential, cluster.require()?, session),
            Self::Google(google) => google.token(session),
            Self::Vault { credential, path } => credential.engine_token(path, None, session),
        }
    }
}

impl GoogleSource {
    /// Obtains an access token.
    pub fn token(&self, session: &Session) -> Result<Token> {
        let Some(issuer) = &self.issuer else {
            return self.credential.token(session);
        };
        let token = Setting::known(
            Origin::named("access_token"),
            issuer.token(session)?.expose(),
        );
        self.credential.with_access_token(token).token(session)
    }
}
