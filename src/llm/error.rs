//! The errors of a request to a model, and how each provider's errors are classified.

use std::time::Duration;

use serde_json::Value;

use super::{endpoint, items, text_of};

const OUT_OF_MONEY: [&str; 5] =
    ["insufficient_quota", "credit balance", "credit_balance", "spend_limit", "usage limits"];
/// What Ollama, OpenRouter, vLLM, llama.cpp, Groq, OpenAI and Gemini say of a model without tools.
const NO_TOOLS: [&str; 7] = [
    "does not support tools",
    "support tool use",
    "--enable-auto-tool-choice",
    "requires --jinja",
    "`tool calling` is not supported",
    "tools is not supported",
    "function calling is not enabled",
];
/// How the providers name the effort when they refuse it.
const EFFORT_FIELDS: [&str; 10] = [
    "reasoning_effort",
    "reasoning.effort",
    "output_config.effort",
    "thinking.type",
    "thinking off",
    "thinking level",
    "thinking_level",
    "thinking budget",
    "thinking_budget",
    "thinking mode",
];

/// Why a request failed. Errors are never recorded as answers.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No connection was made, and none will be until the set-up changes.
    #[error("{0}")]
    Unreachable(String),
    #[error("{0}")]
    NotConnected(String),
    #[error("the server sent nothing for {}; `idle_timeout` on the provider allows more", humantime::format_duration(*.0))]
    Stalled(Duration),
    #[error("HTTP {status}: {message}")]
    Status { status: u16, message: String, cause: Cause, wait: Option<Duration> },
    #[error("the server reported: {message}")]
    Reported { message: String, cause: Cause, wait: Option<Duration> },
    #[error("the reply stopped before its end")]
    Cut,
    #[error("the reply is not in the provider's format ({0}); check its `kind` and `base_url`")]
    Malformed(String),
    #[error("the reply hit its token limit and was cut off; raise `max_tokens` or ask for less")]
    Truncated,
    #[error("the model refused: {0}")]
    Refused(String),
    #[error("the reply is larger than the limit of {} MiB", endpoint::MAX_REPLY_SIZE >> 20)]
    TooLarge,
}

/// The class of an error, which decides whether to retry and which fix to suggest.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cause {
    /// A transient error: the same request may succeed in a moment.
    Passing,
    RateLimit,
    Key,
    Quota,
    /// The key is good, but not for this model.
    Forbidden,
    ModelQuota,
    UnknownModel,
    Redirect,
    /// The prompt is longer than the model's context window.
    Overflow,
    /// The API cannot combine tools with a reasoning effort.
    ToolsWithReasoning,
    /// The server cannot enforce the schema of the answer.
    Schema,
    /// The model, or its server, cannot call tools.
    NoTools,
    /// The model does not take this reasoning effort.
    Effort,
    /// The server wants `max_completion_tokens` in the place of `max_tokens`.
    LimitField,
    Other,
}

impl Error {
    /// The error for an HTTP status. `message` is the text of `body`, already masked and shortened.
    pub fn status(status: u16, message: String, body: &Value, wait: Option<Duration>) -> Self {
        let error = error_in(body).unwrap_or(&Value::Null);
        let wait = wait.or_else(|| retry_delay(error));
        Self::Status { status, cause: Cause::of(status, &message, error), message, wait }
    }

    /// Obeys the header `x-should-retry`, unless the error itself says more.
    pub fn with_retry_advice(mut self, should_retry: Option<bool>) -> Self {
        if let Self::Status { cause, .. } = &mut self {
            match (*cause, should_retry) {
                (Cause::Other, Some(true)) => *cause = Cause::Passing,
                (Cause::Passing | Cause::RateLimit, Some(false)) => *cause = Cause::Other,
                _ => {}
            }
        }
        self
    }

    /// Fails if `event` holds an error, as it may even in a response with status 200.
    pub fn check(event: &Value) -> Result<(), Self> {
        match error_in(event) {
            Some(error) => Err(Self::reported(error)),
            None => Ok(()),
        }
    }

    /// The error for an error object that came within a response.
    pub fn reported(error: &Value) -> Self {
        let numbered = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
        let status = numbered.unwrap_or(match code_of(error) {
            "overloaded_error" | "api_error" | "timeout_error" => 500,
            "server_error" | "server_is_overloaded" => 500,
            "authentication_error" | "invalid_api_key" => 401,
            "permission_error" => 403,
            "rate_limit_error" | "rate_limit_exceeded" => 429,
            _ => 400,
        });
        let message = message_of(error);
        Self::Reported {
            cause: Cause::of(status, &message, error),
            message,
            wait: retry_delay(error),
        }
    }

    /// The error for a finish reason that is not known to mean complete.
    pub fn stopped(reason: &str, cause: Cause) -> Self {
        let message =
            format!("the reply ended with `{reason}`, which is not known to mean complete");
        Self::Reported { message, cause, wait: None }
    }

    pub fn cause(&self) -> Cause {
        match self {
            Self::Status { cause, .. } | Self::Reported { cause, .. } => *cause,
            Self::Cut | Self::NotConnected(_) | Self::Stalled(_) => Cause::Passing,
            _ => Cause::Other,
        }
    }

    /// How long the server asks us to wait.
    pub fn wait(&self) -> Option<Duration> {
        match self {
            Self::Status { wait, .. } | Self::Reported { wait, .. } => *wait,
            _ => None,
        }
    }
}

impl Cause {
    /// Whether the fault is the model's or its provider's, and not one of the project's set-up.
    pub fn is_unavailable(self) -> bool {
        matches!(
            self,
            Self::Passing | Self::RateLimit | Self::Quota | Self::ModelQuota | Self::Overflow
        )
    }

    fn of(status: u16, message: &str, error: &Value) -> Self {
        let codes = [&error["code"], &error["type"], &error["details"]["error_code"]].map(text_of);
        let said = format!("{} {}", codes.join(" "), message.to_lowercase());
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
        match status {
            300..=399 => Self::Redirect,
            401 => Self::Key,
            402 => Self::Quota,
            403 if says(&["key"]) && says(&["leaked", "disabled", "suspended"]) => Self::Key,
            // OpenRouter's moderation refuses one input, and says nothing of the key.
            403 if says(&["moderation", "flagged"]) => Self::Other,
            403 => Self::Forbidden,
            _ if says(&NO_TOOLS) && !says(&["reasoning_effort"]) => Self::NoTools,
            404 => Self::UnknownModel,
            413 => Self::Overflow,
            _ if says(&["too large to process"]) => Self::Overflow,
            _ if says(&OUT_OF_MONEY) => Self::Quota,
            // Gemini calls every limit a quota, even one that resets within a minute.
            429 if error["status"] == "RESOURCE_EXHAUSTED" => {
                let broken = items(&error["details"]).flat_map(|one| items(&one["violations"]));
                let mut limits = broken.map(|limit| text_of(&limit["quotaId"]));
                let lasts = limits.any(|limit| limit.contains("PerDay")) || says(&["limit: 0,"]);
                if lasts { Self::ModelQuota } else { Self::RateLimit }
            }
            429 if says(&["quota"]) && !says(&["rate limit", "rate_limit", "minute"]) => {
                Self::Quota
            }
            429 => Self::RateLimit,
            408 | 409 | 500.. => Self::Passing,
            _ if says(&["api key not valid", "api key expired"]) => Self::Key,
            _ if says(&["model_not_found"]) => Self::UnknownModel,
            _ if says(&["reasoning_effort"]) && says(&["tools"]) => Self::ToolsWithReasoning,
            _ if says(&["use 'max_completion_tokens'", "use max_completion_tokens"]) => {
                Self::LimitField
            }
            _ if says(&EFFORT_FIELDS) => Self::Effort,
            _ if says(&["schema", "grammar", "response_format"]) => Self::Schema,
            _ if says(&["context", "prompt is too long", "input token count"]) => Self::Overflow,
            _ => Self::Other,
        }
    }
}

/// The message in any of the shapes that providers give their errors.
pub fn message_in(body: &Value) -> Option<String> {
    error_in(body).map(message_of)
}

fn error_in(body: &Value) -> Option<&Value> {
    body.get(0).unwrap_or(body).get("error").filter(|error| !error.is_null())
}

fn message_of(error: &Value) -> String {
    let message = error.as_str().or_else(|| error["message"].as_str());
    let message = message.map_or_else(|| error.to_string(), str::to_owned);
    // OpenRouter passes on what the provider behind it said.
    let raw = &error["metadata"]["raw"];
    match raw.as_str() {
        Some(raw) => {
            let inner = serde_json::from_str(raw).ok().and_then(|body| message_in(&body));
            format!("{message}: {}", inner.as_deref().unwrap_or(raw))
        }
        None if raw.is_null() => message,
        None => format!("{message}: {raw}"),
    }
}

fn code_of(error: &Value) -> &str {
    error["code"].as_str().unwrap_or(text_of(&error["type"]))
}

/// Gemini's wait hint, such as `2.5s`, or the one that OpenAI puts in its message.
fn retry_delay(error: &Value) -> Option<Duration> {
    let in_words = || text_of(&error["message"]).split_once("try again in ")?.1.split(' ').next();
    let delay = items(&error["details"]).find_map(|detail| detail["retryDelay"].as_str());
    let delay = delay.or_else(in_words)?.trim_end_matches('.');
    let seconds = || Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok();
    seconds().or_else(|| humantime::parse_duration(delay).ok())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_error_within_a_stream_keeps_its_cause_and_its_wait() {
        let read = |error| {
            let error = Error::reported(&error);
            (error.cause(), error.wait().map(|wait| wait.as_millis()))
        };
        let limited = |message| json!({"code": "rate_limit_exceeded", "message": message});
        assert_eq!(
            read(limited("Please try again in 6.5s. Visit")),
            (Cause::RateLimit, Some(6500))
        );
        assert_eq!(read(limited("Please try again in 20ms.")), (Cause::RateLimit, Some(20)));
        assert_eq!(
            read(json!({"code": 429, "details": [{"retryDelay": "2s"}]})),
            (Cause::RateLimit, Some(2000))
        );
        assert_eq!(read(json!({"type": "authentication_error"})), (Cause::Key, None));
    }

    #[test]
    fn each_providers_words_give_the_cause() {
        for (status, message, cause) in [
            (400, "API key not valid. Please pass a valid API key.", Cause::Key),
            (400, "Your credit balance is too low to access the API", Cause::Quota),
            (429, "You exceeded your current quota", Cause::Quota),
            (429, "Rate limit exceeded; see /quotaincrease", Cause::RateLimit),
            (400, "prompt is too long: 210000 tokens > 200000 maximum", Cause::Overflow),
            (400, "The input token count (9) exceeds the maximum", Cause::Overflow),
            (403, "Your API key was reported as leaked", Cause::Key),
            (529, "Overloaded", Cause::Passing),
            (400, "bad request", Cause::Other),
        ] {
            let error = Error::status(status, message.into(), &json!({}), None);
            assert_eq!(error.cause(), cause, "{message}");
        }
    }
}
