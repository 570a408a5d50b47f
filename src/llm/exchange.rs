//! One try at a request: sends it, decodes the reply, and keeps the API key out of that reply.

use std::borrow::Cow;

use serde_json::Value;

use super::client::Form;
use super::stream_redactor::StreamRedactor;
use super::{Client, Error, Reply, Request, ToolNames, merge, reasoning};
use crate::event::Tokens;
use crate::redact::mask;

/// A shorter key, or one made only of words, is a placeholder such as `ollama`. It is not redacted,
/// because an answer may hold the same text by chance.
const MIN_REAL_KEY_LENGTH: usize = 12;

impl Client {
    /// Makes one HTTP request and decodes its reply, with no retry.
    pub(super) async fn exchange(
        &self,
        request: &Request,
        Form { shape, effort }: Form<'_>,
        paid: &impl Fn(Tokens),
        heard: &impl Fn(&str),
    ) -> Result<(Reply, Tokens), Error> {
        let Self { format, endpoint, .. } = self;
        let mut request = Cow::Borrowed(request);
        if effort != request.settings.effort {
            request.to_mut().settings.effort = effort;
        }
        let request = &*request;
        let names = ToolNames::new(&request.tools);
        let path = format.path(&request.model);
        let mut body = format.body(request, &names, shape);
        for (name, value) in request.settings.options.iter().flatten() {
            merge(format.place_of_option(name, &mut body), name, value);
        }
        let mut decoder = format.decoder(request);
        let key = self.real_key();
        let mut redactor = StreamRedactor::new(heard, key.as_deref());
        // The text of one network chunk is passed on at once, so that the listener sees a reasoning
        // tag together with the text around it.
        let take = |events: Vec<Value>| {
            let mut text = String::new();
            let taken = events.into_iter().try_for_each(|event| {
                text += &decoder.piece(&event);
                decoder.take(event)
            });
            redactor.pass(&text);
            taken.map(|()| decoder.has_ended())
        };
        let streamed = endpoint.stream(&path, format.headers(request), &body, take).await;
        let tokens = decoder.tokens();
        let reply = streamed.and_then(|()| decoder.finish());
        if reply.is_ok() {
            redactor.finish()
        } else {
            redactor.withdraw()
        }
        if reply.is_ok() || tokens.is_some() {
            paid(tokens.unwrap_or_default());
        }
        let mut reply = self.without_key(reply?, request)?;
        for call in &mut reply.tool_calls {
            names.restore(call);
        }
        if let Some(answer) =
            shape.and_then(|shape| shape.unwrapped(&reasoning::strip(&reply.text).text))
        {
            reply.text = answer;
        }
        Ok((reply, tokens.unwrap_or_default()))
    }

    /// The API key, unless it is only a placeholder.
    fn real_key(&self) -> Option<String> {
        self.endpoint.credentials.current().filter(|key| {
            key.len() >= MIN_REAL_KEY_LENGTH
                && !key.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-')
        })
    }

    /// Redacts the API key from a reply, because replies are recorded and may be committed. If the
    /// request held the key, it is the project's own text, and tool calls keep it: they may be
    /// writing that text back to a file.
    fn without_key(&self, mut reply: Reply, request: &Request) -> Result<Reply, Error> {
        let Some(key) = &self.real_key() else { return Ok(reply) };
        if !reply.tool_calls.is_empty() && request.identity("", None).contains(key) {
            return Ok(reply);
        }
        // The raw reply may hold the key split over several parts, where masking would miss it.
        if reply.text.contains(key) {
            reply.raw = None;
        }
        match serde_json::to_string(&reply) {
            Ok(stored) if stored.contains(key) => serde_json::from_str(&mask(&stored, [key]))
                .map_err(|_| Error::Malformed("it repeats the key".into())),
            _ => Ok(reply),
        }
    }
}
