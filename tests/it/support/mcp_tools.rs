//! What the test MCP server answers, over either transport.

use std::path::PathBuf;
use std::sync::Mutex;

use serde_json::{Value, json};

use super::web::{Request, response};

const PAGE: usize = 4;

pub struct McpTools {
    /// Where `read_text_file` reads, and `create` writes.
    root: PathBuf,
    /// Whether it speaks only the revision that has no `initialize`. Otherwise it speaks only older ones.
    is_modern: bool,
    heard: Mutex<Vec<Value>>,
}

impl McpTools {
    pub fn new(root: PathBuf, is_modern: bool) -> Self {
        Self { root, is_modern, heard: Mutex::default() }
    }

    /// The messages with this method.
    pub fn heard(&self, method: &str) -> Vec<Value> {
        self.heard.lock().unwrap().iter().filter(|one| one["method"] == method).cloned().collect()
    }

    /// The arguments of each call to `tool`.
    pub fn calls(&self, tool: &str) -> Vec<Value> {
        let calls =
            self.heard("tools/call").into_iter().filter(|call| call["params"]["name"] == tool);
        calls.map(|call| call["params"]["arguments"].clone()).collect()
    }

    pub fn over_http(&self, request: &Request) -> String {
        if request.method != "POST" {
            return response(405, "", "");
        }
        match self.answer(&serde_json::from_str(&request.body).unwrap()) {
            None => String::new(),
            Some(messages) if messages.is_empty() => response(202, "", ""),
            Some(messages) => {
                let events: String =
                    messages.iter().map(|one| format!("data: {one}\n\n")).collect();
                response(200, "content-type: text/event-stream\r\n", events)
            }
        }
    }

    /// The messages to send, or none to crash.
    pub fn answer(&self, request: &Value) -> Option<Vec<Value>> {
        self.heard.lock().unwrap().push(request.clone());
        let (id, params) = (&request["id"], &request["params"]);
        let notice = |method: &str, params: Value| {
            json!({
                "jsonrpc": "2.0",
                "method": method,
                "params": params,
            })
        };
        let mut messages = Vec::new();
        let mut result = match (request["method"].as_str(), params["name"].as_str()) {
            _ if id.is_null() => return Some(messages),
            (Some("initialize"), _) if !self.is_modern => json!({
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "test", "version": "1"},
            }),
            (Some("server/discover"), _) if self.is_modern => json!({
                "supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}, "ttlMs": 0, "cacheScope": "private",
            }),
            (Some("tools/list"), _) => {
                self.page(params["cursor"].as_str().map_or(0, |at| at.parse().unwrap()))
            }
            (_, Some("hang")) => {
                let token = &params["_meta"]["progressToken"];
                let progress = json!({
                    "progressToken": token,
                    "progress": 1,
                    "total": 4,
                    "message": "digging",
                });
                return Some(vec![notice("notifications/progress", progress)]);
            }
            (_, Some("resume")) if params["requestState"].is_null() => {
                json!({"resultType": "input_required", "requestState": "halfway"})
            }
            (_, Some(tool)) => {
                messages.extend(
                    (tool == "grow").then(|| notice("notifications/tools/list_changed", json!({}))),
                );
                self.call(tool, params)?
            }
            _ => {
                return Some(vec![
                    json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "unknown"}}),
                ]);
            }
        };
        if self.is_modern && result["resultType"].is_null() {
            result["resultType"] = "complete".into();
        }
        messages.push(json!({"jsonrpc": "2.0", "id": id, "result": result}));
        Some(messages)
    }

    fn page(&self, start: usize) -> Value {
        let tool = |name: &str, read_only: bool, properties: Value| {
            let schema =
                json!({"type": "object", "properties": properties, "additionalProperties": false});
            json!({
                "name": name,
                "description": name,
                "inputSchema": schema,
                "annotations": {"readOnlyHint": read_only},
            })
        };
        let mut tools = vec![
            tool("echo", true, json!({"text": {"type": "string", "maxLength": 20}})),
            tool(
                "read_text_file",
                true,
                json!({"path": {"type": "string"}, "head": {"type": "number"}}),
            ),
            tool("create", false, json!({"title": {"type": "string"}})),
            tool("create_issue", false, json!({"owner": {}, "repo": {}, "title": {}, "body": {}})),
        ];
        tools.extend(
            ["refuse", "mixed", "stumble", "resume", "grow"]
                .map(|name| tool(name, true, json!({}))),
        );
        tools.extend(["hang", "crash"].map(|name| tool(name, false, json!({}))));
        tools.extend(self.calls("grow").first().map(|_| tool("grown", true, json!({}))));
        let next =
            Some(start + PAGE).filter(|next| *next < tools.len()).map(|next| next.to_string());
        let tools: Vec<_> = tools.into_iter().skip(start).take(PAGE).collect();
        json!({"tools": tools, "nextCursor": next, "ttlMs": 0, "cacheScope": "private"})
    }

    fn call(&self, tool: &str, params: &Value) -> Option<Value> {
        let arguments = &params["arguments"];
        let text = |text: &str| json!([{"type": "text", "text": text}]);
        Some(match tool {
            "crash" => return None,
            "stumble" if self.calls(tool).len() == 1 => return None,
            "read_text_file" => {
                match std::fs::read_to_string(self.root.join(arguments["path"].as_str()?)) {
                    Ok(content) => {
                        json!({"content": text(&content), "structuredContent": {"content": content}})
                    }
                    Err(cause) => json!({"content": text(&cause.to_string()), "isError": true}),
                }
            }
            "refuse" => json!({"content": text("not today"), "isError": true}),
            "create" => {
                if let Some(path) = arguments["title"].as_str() {
                    std::fs::write(self.root.join(path), "created").unwrap();
                }
                json!({"content": [], "structuredContent": {"number": self.heard("tools/call").len()}})
            }
            "mixed" => json!({"content": [
                {"type": "text", "text": "plain"},
                {"type": "image", "data": "AAAA", "mimeType": "image/png"},
                {"type": "resource", "resource": {"uri": "test://a", "text": "embedded"}},
                {"type": "resource", "resource": {"uri": "test://b", "blob": "AAAA"}},
                {"type": "resource_link", "uri": "test://c", "name": "c"},
            ]}),
            "resume" => json!({"content": text(params["requestState"].as_str()?)}),
            _ => json!({"content": text(arguments["text"].as_str().unwrap_or("nothing"))}),
        })
    }
}
