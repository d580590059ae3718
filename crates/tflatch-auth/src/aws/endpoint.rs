//! Where each AWS service is, in any partition and under every override.

use tflatch_http::{ClientOptions, ProxySource, UrlExt, host_label, parse_url};

use super::context::Context;
use crate::{Block, Client, Result, Session, Setting};

/// An AWS service that tflatch calls. It prints as its name in settings and signatures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, derive_more::Display)]
#[display(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the names say it")]
pub enum Service {
    Sts,
    Sso,
    SsoOidc,
    Eks,
    #[display("ec2")]
    Ec2,
    #[display("s3")]
    S3,
    #[display("signin")]
    SignIn,
}

impl Service {
    const ALL: [Self; 7] = [
        Self::Sts,
        Self::Sso,
        Self::SsoOidc,
        Self::Eks,
        Self::Ec2,
        Self::S3,
        Self::SignIn,
    ];

    fn host_prefix(self) -> String {
        match self {
            Self::Sso => "portal.sso".to_owned(),
            Self::SsoOidc => "oidc".to_owned(),
            _ => self.to_string(),
        }
    }
}

/// The start of a region's name, and its partition's usual, dual-stack and sign-in domains.
#[rustfmt::skip]
const PARTITIONS: [(&str, [&str; 3]); 7] = [
    ("cn-", ["amazonaws.com.cn", "api.amazonwebservices.com.cn", "amazonaws.cn"]),
    (GOV_CLOUD, ["amazonaws.com", "api.aws", "amazonaws-us-gov.com"]),
    ("us-iso-", ["c2s.ic.gov", "api.aws.ic.gov", "c2shome.ic.gov"]),
    ("us-isob-", ["sc2s.sgov.gov", "api.aws.scloud", "sc2shome.sgov.gov"]),
    ("us-isof-", ["csp.hci.ic.gov", "api.aws.hci.ic.gov", "csphome.hci.ic.gov"]),
    ("eu-isoe-", ["cloud.adc-e.uk", "api.cloud-aws.adc-e.uk", "csphome.adc-e.uk"]),
    ("eusc-", ["amazonaws.eu", "api.amazonwebservices.eu", "amazonaws-eusc.eu"]),
];
const COMMERCIAL: [&str; 3] = ["amazonaws.com", "api.aws", "aws.amazon.com"];
const GOV_CLOUD: &str = "us-gov-";

/// The region that signs for the global STS endpoint.
const GLOBAL_REGION: &str = "us-east-1";

/// The region, endpoint overrides, proxy and CAs that go with a credential.
#[derive(Clone, Debug)]
pub struct Endpoints {
    region: Option<Setting>,
    sts_region: Option<Setting>,
    fips: bool,
    dual_stack: bool,
    overrides: Vec<(Service, Setting)>,
    ca_bundle: Option<Setting>,
    proxy: Option<Setting>,
    no_proxy: Option<Setting>,
}

impl Endpoints {
    pub(super) fn of(context: &Context) -> Self {
        let block = context.block;
        let is_on = |name, variable| {
            context
                .setting(name, &[variable])
                .is_some_and(|flag| flag.is_true())
        };
        Self {
            region: context.setting("region", &["AWS_REGION", "AWS_DEFAULT_REGION"]),
            sts_region: block.get("sts_region"),
            fips: is_on("use_fips_endpoint", "AWS_USE_FIPS_ENDPOINT"),
            dual_stack: is_on("use_dualstack_endpoint", "AWS_USE_DUALSTACK_ENDPOINT"),
            overrides: Service::ALL
                .into_iter()
                .filter_map(|service| Some((service, override_of(service, context)?)))
                .collect(),
            ca_bundle: block
                .get("custom_ca_bundle")
                .or_else(|| context.setting("ca_bundle", &["AWS_CA_BUNDLE"])),
            proxy: block.get("https_proxy").or_else(|| block.get("http_proxy")),
            no_proxy: block.get("no_proxy"),
        }
    }

    /// The region that signs a request to the service.
    pub fn region(&self, service: Service) -> Result<&str> {
        let own = self.sts_region.as_ref().filter(|_| service == Service::Sts);
        let region = own
            .or(self.region.as_ref())
            .map_or(Ok(GLOBAL_REGION), Setting::require)?;
        Ok(if region == "aws-global" {
            GLOBAL_REGION
        } else {
            region
        })
    }

    pub(crate) fn set_region(&mut self, region: &str) {
        self.region = Some(Setting::known(crate::Origin::named("region"), region));
    }

    pub(super) fn is_overridden(&self, service: Service) -> bool {
        self.overrides
            .iter()
            .any(|(overridden, _)| *overridden == service)
    }

    /// The service's URL, with no slash at its end.
    pub fn url(&self, service: Service) -> Result<String> {
        let has_region = self.region.is_some() || self.sts_region.is_some();
        // The global endpoint has no FIPS or dual-stack form.
        let is_global = !(has_region || self.fips || self.dual_stack);
        if service == Service::Sts && is_global && !self.is_overridden(service) {
            return Ok("https://sts.amazonaws.com".to_owned());
        }
        self.url_in(service, self.region(service)?)
    }

    /// The URL of a backend's bucket.
    pub fn bucket_url(&self, bucket: &str, backend: &Block) -> Result<String> {
        let service = self.url(Service::S3)?;
        let asks_for_path = ["use_path_style", "force_path_style"]
            .into_iter()
            .filter_map(|name| backend.get(name))
            .any(|flag| flag.is_true());
        // No certificate covers a name with a dot in it, and nothing goes in front of an address.
        let needs_path = bucket.contains('.') || parse_url(&service)?.ip().is_some();
        Ok(if asks_for_path || needs_path {
            format!("{service}/{bucket}")
        } else {
            service.replacen("://", &format!("://{bucket}."), 1)
        })
    }

    pub(super) fn url_in(&self, service: Service, region: &str) -> Result<String> {
        if let Some((_, url)) = self
            .overrides
            .iter()
            .find(|(overridden, _)| *overridden == service)
        {
            let url = url.require()?.trim_end_matches('/');
            return Ok(if url.contains("://") {
                url.to_owned()
            } else {
                format!("https://{url}")
            });
        }
        Ok(format!(
            "https://{}",
            self.host(service, host_label(region)?)
        ))
    }

    /// The host that the AWS SDKs' endpoint rules give.
    fn host(&self, service: Service, region: &str) -> String {
        let partition = PARTITIONS
            .iter()
            .find(|(start, _)| region.starts_with(start));
        let [usual, dual, sign_in] = partition.map_or(COMMERCIAL, |(_, domains)| *domains);
        let (prefix, is_gov_cloud) = (service.host_prefix(), region.starts_with(GOV_CLOUD));
        let fips = if self.fips { "-fips" } else { "" };
        match service {
            Service::S3 if self.dual_stack => format!("s3{fips}.dualstack.{region}.{usual}"),
            _ if self.dual_stack => format!("{prefix}{fips}.{region}.{dual}"),
            Service::SignIn if self.fips && region == "us-gov-west-1" => {
                format!("signin-fips.{sign_in}")
            }
            Service::SignIn if !self.fips || is_gov_cloud => {
                format!("{region}.signin{fips}.{sign_in}")
            }
            Service::Eks if self.fips && partition.is_none() => {
                format!("fips.eks.{region}.{usual}")
            }
            // In GovCloud the usual hosts meet FIPS, except those of S3.
            _ if is_gov_cloud && service != Service::S3 => format!("{prefix}.{region}.{usual}"),
            _ => format!("{prefix}{fips}.{region}.{usual}"),
        }
    }

    /// The configured proxy and CAs.
    pub fn client_options(&self, session: &Session) -> Result<ClientOptions> {
        let trust = self
            .ca_bundle
            .as_ref()
            .map(|bundle| session.machine.read_trust(bundle))
            .transpose()?;
        Ok(ClientOptions {
            proxy: ProxySource::Overridden {
                proxy: self.proxy.as_ref().map(Setting::as_proxy).transpose()?,
                no_proxy: self
                    .no_proxy
                    .as_ref()
                    .map(|list| list.text().unwrap_or_default().to_owned()),
            },
            trust: trust.unwrap_or_default(),
            ..ClientOptions::default()
        })
    }

    /// A client with the configured proxy and CAs.
    pub fn client(&self, session: &Session) -> Result<Client> {
        Ok(session.client(self.client_options(session)?))
    }
}

fn override_of(service: Service, context: &Context) -> Option<Setting> {
    let (block, id) = (context.block, service.to_string());
    let older_argument = if service == Service::S3 {
        "endpoint".to_owned()
    } else {
        format!("{id}_endpoint")
    };
    let written = block
        .blocks("endpoints")
        .iter()
        .find_map(|endpoints| endpoints.get(&id))
        .or_else(|| block.get(&older_argument));
    let ignore = context.setting(
        "ignore_configured_endpoint_urls",
        &["AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"],
    );
    if written.is_some() || ignore.is_some_and(|ignore| ignore.is_true()) {
        return written;
    }
    let in_profile = || {
        let profile = context.profile()?;
        let services = profile
            .text("services")
            .and_then(|name| context.files.section("services", name));
        let own = services.and_then(|services| services.get(&format!("{id}.endpoint_url")));
        own.or_else(|| profile.get("endpoint_url")).cloned()
    };
    let own_variable = format!("AWS_ENDPOINT_URL_{}", id.to_ascii_uppercase());
    context
        .machine
        .first_var(&[&own_variable, "AWS_ENDPOINT_URL"])
        .or_else(in_profile)
}
