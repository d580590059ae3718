//! Signature Version 4.

use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SignatureLocation,
    SigningInstructions, SigningSettings, UriPathNormalizationMode, sign,
};
use aws_sigv4::sign::v4::SigningParams;
use jiff::Timestamp;
use secrecy::ExposeSecret;
use tflatch_http::{Request, shown_url, with_query};

use super::{Keys, Service};
use crate::{Cause, Result};

fn settings_of(service: Service) -> SigningSettings {
    let mut settings = SigningSettings::default();
    if service == Service::S3 {
        settings.percent_encoding_mode = PercentEncodingMode::Single;
        settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
    }
    settings
}

impl Keys {
    /// Adds the headers that authenticate a request.
    pub fn sign(
        &self,
        request: Request,
        service: Service,
        region: &str,
        now: Timestamp,
    ) -> Result<Request> {
        let mut settings = settings_of(service);
        if service == Service::S3 {
            settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        }
        let instructions = self.instructions(&request, service, region, now, settings)?;
        Ok(instructions
            .headers()
            .fold(request, |request, (name, value)| match name {
                "authorization" | "x-amz-security-token" => request.secret_header(name, value),
                _ => request.header(name, value),
            }))
    }

    /// The request's URL with the signature in its query. Its headers are signed but left out.
    pub(super) fn presign(
        &self,
        request: &Request,
        service: Service,
        region: &str,
        now: Timestamp,
        life: Duration,
    ) -> Result<String> {
        let mut settings = settings_of(service);
        settings.signature_location = SignatureLocation::QueryParams;
        settings.expires_in = Some(life);
        let instructions = self.instructions(request, service, region, now, settings)?;
        let mut query: Vec<_> = instructions
            .params()
            .iter()
            .map(|(name, value)| (*name, value.as_ref()))
            .collect();
        query.sort_by_key(|(name, _)| *name == "X-Amz-Signature");
        Ok(with_query(&request.url, &query))
    }

    fn instructions(
        &self,
        request: &Request,
        service: Service,
        region: &str,
        now: Timestamp,
        settings: SigningSettings,
    ) -> Result<SigningInstructions> {
        let token = self
            .session_token
            .as_ref()
            .map(ExposeSecret::expose_secret)
            .filter(|token| !token.is_empty());
        let headers = || {
            request
                .headers
                .iter()
                .map(|(name, value)| (name.as_str(), value.as_str()))
        };
        // The signer panics on text that no header can hold.
        let mut texts = headers()
            .map(|(_, value)| value)
            .chain([self.access_key_id.as_str(), region])
            .chain(token);
        if texts.any(|text| text.chars().any(char::is_control)) {
            return Err(Cause::Settings.error(
                "a key id, session token or cluster name holds a line break or another control character").with_help("look for a stray line end in AWS_ACCESS_KEY_ID and AWS_SESSION_TOKEN"));
        }
        let secret = self.secret_access_key.expose_secret();
        let identity = Credentials::new(
            &self.access_key_id,
            secret,
            token.map(str::to_owned),
            None,
            "tflatch",
        )
        .into();
        let name = service.to_string();
        let params = SigningParams::builder()
            .identity(&identity)
            .region(region)
            .name(&name)
            .time(now.try_into().unwrap_or(SystemTime::UNIX_EPOCH))
            .settings(settings);
        let signable = SignableRequest::new(
            request.method,
            &request.url,
            headers(),
            (request.payload_hash.clone()).map_or(
                SignableBody::Bytes(request.body.as_bytes()),
                SignableBody::Precomputed,
            ),
        );
        let signed = signable
            .ok()
            .zip(params.build().ok())
            .and_then(|(signable, params)| sign(signable, &params.into()).ok());
        let unsignable = || {
            Cause::Settings.error(format!(
                "cannot sign a request to `{}`",
                shown_url(&request.url)
            ))
        };
        Ok(signed.ok_or_else(unsignable)?.into_parts().0)
    }
}
