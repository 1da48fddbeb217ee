SET maintenance_work_mem = '1GB';
SET work_mem = '256MB';
SELECT setseed(0.5);
ANALYZE sentences, noises, plan;

INSERT INTO agent_buckets (integration_id, scope, agent_id, user_id, user_hash)
SELECT integration_id, 'person', agents.id, person, md5(person)
FROM (SELECT DISTINCT agent, person FROM plan) people JOIN agents ON name = agent;

INSERT INTO agent_threads (integration_id, agent_id, key, key_hash, user_id, opening, turn_count,
    checkpoint_count, missed_reply, created_at, last_activity_at)
SELECT integration_id, agents.id, key, md5(key), person, left(text, 120), length, 0, false,
    began, began + length * interval '10 s'
FROM (SELECT *, now() - interval '2 days' - random() * interval '363 days' AS began FROM plan) plan
JOIN agents ON name = agent JOIN sentences ON sentences.n = plan.n % {sentences} ORDER BY began;

-- In the order of time, so that a person's rows lie as far apart as they would in use.
CREATE TEMP TABLE said AS
SELECT row_number() OVER (ORDER BY at) AS id, * FROM (
    SELECT thread.integration_id, thread.agent_id, thread.id AS thread_id, bucket.id AS bucket_id,
        thread.user_id, seq, created_at + seq * interval '10 s' AS at,
        CASE seq % 2 WHEN 1 THEN 'user' ELSE 'assistant' END AS role,
        floor(random() * {sentences})::int AS a, floor(random() * {sentences})::int AS b,
        floor(random() * {noises})::int AS noise,
        CASE WHEN random() < 0.1 THEN 'ref' || floor(random() * 1e6) END AS code
    FROM agent_threads thread JOIN agent_buckets bucket USING (agent_id, user_id),
        generate_series(1, turn_count) seq
) turns;
ANALYZE said;

CREATE TEMP TABLE stated AS
SELECT row_number() OVER (ORDER BY id) + (SELECT count(*) FROM said) AS passage,
    gen_random_uuid() AS fact, said.*, x.text, x.terms, x.words
FROM said JOIN sentences x ON x.n = a WHERE seq % {every} = 1;

INSERT INTO agent_user_memories (id, integration_id, agent_id, bucket_id, chain, user_id, origin,
    text, entities, valid_from, learned_at)
SELECT fact, integration_id, agent_id, bucket_id, id, user_id, 'agent', text, '{{}}', at, at
FROM stated;

-- A recall before each reply of the last 30 days, which gave its thread's first fact.
INSERT INTO recall_log (integration_id, agent, user_id, thread_key, turn_count, at, expires_at,
    query, budget, long_term, buckets, core_versions, cut_core, given, left_out, lists_every_fact,
    tokens, is_empty, is_cut, is_degraded)
SELECT said.integration_id, agents.name, said.user_id, key, said.seq, said.at, now() + '1 year',
    x.text, 1500, true, ARRAY[said.bucket_id], '{{}}', false,
    jsonb_build_array(jsonb_build_object('fact', fact, 'score', 1)), '[]', false,
    100, false, said.id % 10 = 0, said.id % 100 = 1
FROM said JOIN stated ON (stated.thread_id, stated.seq) = (said.thread_id, 1)
JOIN agent_threads thread ON thread.id = said.thread_id JOIN agents ON agents.id = said.agent_id
JOIN sentences x ON x.n = said.a
WHERE said.role = 'user' AND (said.at > now() - interval '30 days' OR key = 'long');

-- The rest have no triggers. Their foreign keys are right, and checking would double the time.
SET session_replication_role = replica;
INSERT INTO agent_turns (id, integration_id, agent_id, thread_id, bucket_id, seq, role, text,
    fingerprint, metadata, marked_unanswered, at, stored_at)
SELECT id, integration_id, agent_id, thread_id, bucket_id, seq, role,
    concat_ws(' ', x.text, y.text, code), id, '{{}}', false, at, at
FROM said JOIN sentences x ON x.n = a JOIN sentences y ON y.n = b ORDER BY id;

INSERT INTO agent_statements (fact_id, integration_id, agent_id, bucket_id, chain, user_id, origin,
    text, entities, thread_id, turn_id, quote, at, retracts, traits, is_pinned, effect)
SELECT fact, integration_id, agent_id, bucket_id, id, user_id, 'agent', text, '{{}}', thread_id, id,
    text, at, false, '{{}}', false, 'begins'
FROM stated;

DROP INDEX passages_by_term;
INSERT INTO search_passages (id, integration_id, agent_id, kind, user_id, bucket_id, thread_id,
    turn_id, at, seq, role, has_question, start, stop, terms, word_count)
SELECT id, integration_id, agent_id, 'turn', user_id, bucket_id, thread_id, id, at, seq, role,
    x.text || y.text LIKE '%?%', 0, length(concat_ws(' ', x.text, y.text, code)),
    x.terms || y.terms || coalesce(code || ':1', '')::tsvector, x.words + y.words
FROM said JOIN sentences x ON x.n = a JOIN sentences y ON y.n = b ORDER BY id;

INSERT INTO search_passages (id, integration_id, agent_id, kind, user_id, bucket_id, fact_id, at,
    has_question, start, stop, terms, word_count)
SELECT passage, integration_id, agent_id, 'fact', user_id, bucket_id, fact, at, false, 0,
    length(text), terms, words
FROM stated;
CREATE INDEX passages_by_term ON search_passages USING gin (terms)
    WITH (gin_pending_list_limit = 256);

INSERT INTO search_embeddings (passage_id, integration_id, at, queued_at, attempts, model, vector)
SELECT passage, integration_id, at, at, 0, '{model}', l2_normalize(x.vector + y.vector + n.vector)
FROM (
    SELECT id AS passage, integration_id, at, a, b, noise FROM said
    UNION ALL SELECT passage, integration_id, at, a, a, noise FROM stated
    ORDER BY passage
) each JOIN sentences x ON x.n = a JOIN sentences y ON y.n = b JOIN noises n ON n.n = noise;

SELECT setval(pg_get_serial_sequence('agent_turns', 'id'), max(id)) FROM agent_turns;
SELECT setval(pg_get_serial_sequence('search_passages', 'id'), max(id)) FROM search_passages;
VACUUM ANALYZE
