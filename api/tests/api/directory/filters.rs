//! Browsing by version and by attributes.

use serde_json::{Value, json};

use crate::service::Service;

async fn names(s: &Service, query: &str) -> String {
    let page = s.http.bare(&format!("GET /v1/sessions?{query}"), &s.key).await.expect(200);
    let name = |listing: &Value| listing["name"].as_str().unwrap().to_owned();
    let mut names: Vec<_> = page["sessions"].as_array().unwrap().iter().map(name).collect();
    names.sort();
    names.concat()
}

#[tokio::test]
pub(crate) async fn filters_combine_and_follow_an_update() {
    let mut s = Service::start().await;
    let attributes = json!({"mode": "ctf", "level": 3, "ranked": true});
    let a = s.listed(json!({"name": "a", "version": "1", "attributes": attributes})).await;
    s.listed(json!({"name": "b", "version": "2", "attributes": {"mode": "ctf", "level": "3"}})).await;
    s.listed(json!({"name": "c", "version": "1", "attributes": {"mode": "é &", "level": 3.0}})).await;
    s.register(json!({"name": "absent", "version": "1", "attributes": attributes})).await;
    for (query, expected) in [
        ("attr.mode=ctf", "ab"),
        ("attr.mode=ctf&version=1", "a"),
        ("attr.mode=%C3%A9+%26", "c"),
        ("attr.mode=", "abc"),
        ("attr.level=3", "abc"),
        ("attr.level=3.0", "ac"),
        ("attr.level=%223%22", "b"),
        ("attr.level=3&attr.ranked=True", "a"),
        ("attr.ranked=false", ""),
        ("attr.map=dust", ""),
        ("gte.level=3&lt.level=3.5", "ac"),
        ("gt.level=3", ""),
        ("in.mode=duel&in.mode=ctf", "ab"),
        ("ne.ranked=true", "bc"),
        ("region=us&region=Default&free=256.0", "abc"),
        ("region=us", ""),
    ] {
        assert_eq!(names(&s, query).await, expected, "{query}");
    }
    let update = json!({"attributes": {"mode": "duel"}});
    s.http.call(&format!("PATCH /v1/sessions/{}", a.id), &a.lease, update).await.expect(200);
    s.settle().await;
    assert_eq!([names(&s, "attr.mode=ctf").await, names(&s, "attr.mode=duel").await], ["b", "a"]);
}

#[tokio::test]
async fn a_filter_that_cannot_mean_what_it_says_is_refused() {
    let s = Service::start().await;
    let many: Vec<_> = (0..33).map(|number| format!("attr.a{number}=1")).collect();
    for (query, cause) in [
        ("mode=ctf", "attr.NAME"),
        ("attr.mode=a&attr.mode=b", "twice"),
        ("attr.level>=3", "gte.level=3"),
        ("gte.level=high", "must be a number"),
        ("eq.level=3", "unknown"),
        ("sort=level", "attr.NAME"),
        ("free=257", "0 to 256"),
        ("attr.=1", "no attribute"),
        ("attr.level>3", "gte.level=3"),
        ("attr.level[gte]=3", "gte.level=3"),
        ("attr.mode=%22ctf", "quote"),
        (&many.join("&"), "at most 32"),
    ] {
        let answer = s.http.bare(&format!("GET /v1/sessions?{query}"), &s.key).await;
        answer.refused(400, "invalid_request", cause);
    }
}

#[tokio::test]
pub(crate) async fn a_cursor_continues_its_own_order_and_no_other() {
    let mut s = Service::start().await;
    for (name, attributes) in [("b", json!({"level": 10})), ("C", json!({})), ("a", json!({"level": 9}))] {
        s.listed(json!({"name": name, "attributes": attributes})).await;
    }
    for (sort, expected) in [("name", "abC"), ("-name", "Cba"), ("attr.level", "abC"), ("-attr.level", "baC")]
    {
        let page =
            async |query: String| s.http.bare(&format!("GET /v1/sessions?limit=1&{query}"), &s.key).await;
        let (mut seen, mut next) = (String::new(), Some(String::new()));
        while let Some(cursor) = next {
            let answer = page(format!("sort={sort}&cursor={cursor}")).await.expect(200);
            seen += answer["sessions"][0]["name"].as_str().unwrap();
            next = answer["next"].as_str().map(str::to_owned);
            if !cursor.is_empty() {
                page(format!("sort=created&cursor={cursor}")).await.refused(
                    400,
                    "invalid_request",
                    "another query",
                );
            }
        }
        assert_eq!(seen, expected, "{sort}");
    }
}
