//! Settles a model's address and key from its settings and the environment.

use std::fmt;
use std::time::Duration;

use lh_core::{Error, ErrorKind, Result};
use secrecy::{ExposeSecret, SecretString};

use super::anthropic::Anthropic;
use super::chat::Chat;
use super::dialect::{Dialect, Options};
use super::endpoint::{Endpoint, Key, ollama_base_url, parse_base_url};
use super::gemini::Gemini;
use super::provider::{GROQ_BASE_URL, OLLAMA_HOST};
use super::rates::Rates;
use super::responses::Responses;
use super::transport::{HttpOptions, Transport};
use super::{ApiModel, Provider, efforts, headers};
use crate::{Effort, Price};

/// Anthropic's advice. With less, thinking can use up the reply.
const ANTHROPIC_CAP_AT_MAX_EFFORT: u32 = 64_000;
const AZURE_EXAMPLE: &str = "https://RESOURCE.openai.azure.com";

/// A setting's value, and the variable that it came from, if any.
type Found = (String, Option<&'static str>);

/// The settings of an [`ApiModel`]. Start with [`ApiModel::builder`].
#[must_use]
pub struct ApiModelBuilder {
    provider: Provider,
    model: String,
    base_url: Option<String>,
    key: Option<SecretString>,
    max_output_tokens: Option<u32>,
    effort: Option<Effort>,
    price: Option<Price>,
    context_window: Option<u64>,
    idle_timeout: Option<Duration>,
    variables: Option<Vec<(&'static str, SecretString)>>,
    http: HttpOptions,
}

impl ApiModel {
    /// Starts the settings for the model that `provider` knows as `model`.
    pub fn builder(provider: Provider, model: impl Into<String>) -> ApiModelBuilder {
        ApiModelBuilder::new(provider, model.into())
    }
}

impl ApiModelBuilder {
    fn new(provider: Provider, model: String) -> Self {
        Self {
            provider,
            model,
            base_url: None,
            key: None,
            max_output_tokens: None,
            effort: None,
            price: None,
            context_window: None,
            idle_timeout: None,
            variables: None,
            http: HttpOptions::default(),
        }
    }

    /// Sets the server, such as `http://localhost:8080/v1`, in place of the provider's variable
    /// and its default. The version at its end may be left out.
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self { base_url: Some(url.into()), ..self }
    }

    /// Sets the key, in place of the provider's [variables](Provider::key_variables).
    pub fn key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into().into()), ..self }
    }

    /// Caps each reply, reasoning included. By default the server's own cap applies, or 32,000
    /// tokens for Anthropic, which has none, and 64,000 at the highest effort.
    pub fn max_output_tokens(self, tokens: u32) -> Self {
        Self { max_output_tokens: Some(tokens), ..self }
    }

    /// Sets how hard the model reasons. If the server refuses that level, the nearest is tried,
    /// and at last none.
    pub fn effort(self, effort: Effort) -> Self {
        Self { effort: Some(effort), ..self }
    }

    /// Sets the price, in place of the [listed](Price::listed) one. A cost that the server
    /// reports still stands.
    pub fn price(self, price: Price) -> Self {
        Self { price: Some(price), ..self }
    }

    /// Sets how many tokens a request and its reply may hold together, in place of the listed
    /// number.
    pub fn context_window(self, tokens: u64) -> Self {
        Self { context_window: Some(tokens), ..self }
    }

    /// Sets how long the server may send nothing at all. The default is 5 minutes, or 20 for a
    /// server on this machine, which is silent while it reads a long prompt.
    pub fn idle_timeout(self, limit: Duration) -> Self {
        Self { idle_timeout: Some(limit), ..self }
    }

    /// Sends a header with every request, in place of any of ours by that name. No error shows its value.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.http.headers.push((name.into(), value.into().into()));
        self
    }

    /// Sends every request through this proxy, in place of the one that the environment names, and
    /// even to a server on this machine.
    ///
    /// Its scheme is `http`, `https`, `socks5` or `socks5h`. It may hold a login.
    ///
    /// ```
    /// use lh_backends::api::{ApiModel, Provider};
    ///
    /// let builder = ApiModel::builder(Provider::OpenAi, "gpt-5").proxy("http://proxy.internal:3128");
    /// ```
    pub fn proxy(mut self, url: impl Into<String>) -> Self {
        self.http.proxy = Some(SecretString::from(url.into()));
        self
    }

    /// Also trusts the certificate authorities in this PEM text.
    pub fn root_certificates(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.http.root_certificates.push(pem.into());
        self
    }

    /// Reads variables through `lookup`, and not from the process's environment.
    pub fn variables(self, lookup: impl Fn(&str) -> Option<String>) -> Self {
        let names = self.provider.key_variables().iter();
        let names = names.chain(self.provider.profile().base_variables);
        let names = names.chain(headers::sources(self.provider).iter().map(|(name, _)| name));
        let found = names.filter_map(|&name| Some((name, lookup(name)?.into())));
        Self { variables: Some(found.collect()), ..self }
    }

    /// Makes the model, without contacting its server.
    ///
    /// # Errors
    /// With [`ErrorKind::Auth`] if a key is needed and missing, or cannot be sent, and with
    /// [`ErrorKind::Invalid`] for any other unusable setting.
    pub fn build(mut self) -> Result<ApiModel> {
        if self.variables.is_none() {
            return self.variables(|name| std::env::var(name).ok()).build();
        }
        let provider = self.provider;
        if self.model.trim().is_empty() {
            return Err(Error::invalid(format!("no model is named: write `{provider}:MODEL`")));
        }
        if self.max_output_tokens == Some(0) || self.idle_timeout == Some(Duration::ZERO) {
            return Err(Error::invalid("the output cap and the idle limit must be above zero"));
        }
        if self.context_window == Some(0) {
            return Err(Error::invalid("the context window must be above zero"));
        }
        let base = self.find_base_url()?;
        let key = self.find_key()?;
        let dialect = self.dialect(&base);
        self.add_headers_of_variables()?;
        let endpoint = Endpoint::new(provider, base, &dialect.route(), key);
        let transport = Transport::new(endpoint, &*dialect, self.idle_timeout, &self.http)?;
        let options = Options::new(provider, self.cap());
        let entry = provider.profile().vendor.map(|vendor| (vendor, self.model.clone()));
        let rates = Rates::new(entry, self.price, self.context_window);
        Ok(ApiModel::new(self.model, dialect, transport, options, rates))
    }

    fn cap(&self) -> Option<u32> {
        let thinks_long = self.provider == Provider::Anthropic && self.effort == Some(Effort::Max);
        self.max_output_tokens.or(thinks_long.then_some(ANTHROPIC_CAP_AT_MAX_EFFORT))
    }

    /// They come first, so that the host's own take their place.
    fn add_headers_of_variables(&mut self) -> Result<()> {
        let mut found = Vec::new();
        for source in headers::sources(self.provider) {
            if let Some((value, _)) = self.first_set(&[source.0]) {
                found.extend(headers::read(*source, &value)?);
            }
        }
        self.http.headers.splice(..0, found.into_iter().map(|(name, value)| (name, value.into())));
        Ok(())
    }

    fn dialect(&self, base: &reqwest::Url) -> Box<dyn Dialect> {
        let provider = self.provider;
        let model = self.model.clone();
        let efforts_of =
            |provider| self.effort.map(|it| efforts::ways(provider, it)).unwrap_or_default();
        let path = base.path().trim_end_matches('/');
        let is_chat_address = path.contains("/deployments/") || path.ends_with("/chat/completions");
        if provider == Provider::Azure && is_chat_address {
            return Box::new(Chat::new(provider, model, efforts_of(Provider::Compat)));
        }
        let efforts = efforts_of(provider);
        match provider {
            Provider::OpenAi | Provider::Azure => Box::new(Responses::new(model, efforts)),
            Provider::Anthropic => Box::new(Anthropic::new(model, efforts)),
            Provider::Gemini => Box::new(Gemini::new(&model, efforts)),
            _ => Box::new(Chat::new(provider, model, efforts)),
        }
    }

    fn find_base_url(&self) -> Result<reqwest::Url> {
        let provider = self.provider;
        let profile = self.provider.profile();
        let given = self.base_url.clone().map(|url| (url, None));
        let found = given
            .or_else(|| self.first_set(profile.base_variables))
            .or_else(|| Some((profile.base_url?.to_owned(), None)));
        match found {
            Some((host, Some(OLLAMA_HOST))) => parse_base_url(&ollama_base_url(&host), OLLAMA_HOST),
            Some((host, Some(GROQ_BASE_URL))) if !host.contains("/v1") => {
                parse_base_url(&format!("{}/openai/v1", host.trim_end_matches('/')), GROQ_BASE_URL)
            }
            Some((url, variable)) => parse_base_url(&url, variable.unwrap_or("the base URL")),
            None => Err(Error::invalid(format!(
                "`{provider}` has no default server: give a base URL, such as \
                 {}, or set {}",
                if provider == Provider::Azure {
                    AZURE_EXAMPLE
                } else {
                    "http://localhost:8080/v1"
                },
                profile.base_variables.join(" or ")
            ))),
        }
    }

    fn find_key(&self) -> Result<Option<Key>> {
        let provider = self.provider;
        let names = self.provider.key_variables();
        let found = match &self.key {
            Some(key) => unless_blank(key).map(|key| (key, None)),
            None => self.first_set(names),
        };
        match found {
            Some((key, variable)) => Key::new(key, variable).map(Some),
            None if provider.needs_key() => Err(Error::new(
                ErrorKind::Auth,
                format!("`{provider}` needs a key: set {}", names.join(" or ")),
            )),
            None => Ok(None),
        }
    }

    fn first_set(&self, names: &[&'static str]) -> Option<Found> {
        names.iter().find_map(|&wanted| {
            let (_, value) = self.variables.iter().flatten().find(|(name, _)| *name == wanted)?;
            Some((unless_blank(value)?, Some(wanted)))
        })
    }
}

fn unless_blank(value: &SecretString) -> Option<String> {
    Some(value.expose_secret().trim()).filter(|value| !value.is_empty()).map(str::to_owned)
}

/// Leaves out the base URL, which may hold a password.
impl fmt::Debug for ApiModelBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ApiModelBuilder")
            .field("provider", &self.provider)
            .field("model", &self.model)
            .finish_non_exhaustive()
    }
}
