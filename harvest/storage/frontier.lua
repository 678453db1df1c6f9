-- The Redis frontier's steps, each atomic. crawl/frontier.py describes the algorithm and sqlite_frontier.py is its twin.
local notes, urls, ranking, extras, window, entries, visits, ready, leases, workers, records = unpack(KEYS)
local facts, kinds, counts, contents, last_records = unpack(KEYS, 12)
local step, worker, max_pages, window_size = ARGV[1], ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4])
local crawl_id = ARGV[5]
local LINKED, URGENT, PENALTY, MAX_PENALTIES, MAX_RECOVERY = 1, 2 ^ 24, 2 ^ 22, 7, 20
-- A score is (order of first sighting - votes * SPAN), exact in a double up to 2^27 URLs and 2^26 votes.
local SPAN = 2 ^ 27

local function counter(name)
  return tonumber(redis.call('HGET', notes, name) or 0)
end

local function count(votes, context)
  for _, vote in ipairs(votes) do
    local url, roles = vote[1], vote[3]
    -- A waiting URL holds its roles in two digits and then its context. A visited one holds ''.
    local known = redis.call('HGET', urls, url)
    if known ~= '' then
      local change = -vote[2] * SPAN
      if known then
        roles = bit.bor(roles, tonumber(known:sub(1, 2)))
      else
        change = change + redis.call('HINCRBY', notes, 'sightings', 1)
        if vote[4] then redis.call('HSET', kinds, url, vote[4]) end
      end
      redis.call('HSET', urls, url, string.format('%02d', roles) .. (known and known:sub(3) or context))
      local score = redis.call('ZINCRBY', ranking, string.format('%.0f', change), url)
      if roles ~= LINKED then redis.call('ZADD', extras, score, url) end
    end
  end
end

local function is_poor(kind)
  local good, poor = unpack(redis.call('HMGET', counts, 'good ' .. kind, 'poor ' .. kind))
  return tonumber(poor or 0) >= 3 + 4 * tonumber(good or 0), tonumber(good or 0)
end

local function votes_of(url)
  return -math.floor(tonumber(redis.call('ZSCORE', ranking, url)) / SPAN)
end

local function add_votes(url, votes)
  local score = redis.call('ZINCRBY', ranking, string.format('%.0f', -votes * SPAN), url)
  redis.call('ZADD', extras, 'XX', score, url)
end

local function penalty_due(url)
  local votes, deserved = votes_of(url), 0
  if votes >= URGENT then return 0 end
  for kind in string.gmatch(redis.call('HGET', kinds, url) or '', '[^\n]+') do
    if is_poor(kind) then deserved = deserved + 1 end
  end
  return math.max(math.min(deserved, MAX_PENALTIES) + math.min(math.floor(votes / PENALTY), 0), 0) * PENALTY
end

local function count_kinds(content, of_url)
  local is_good, has_recovered = content ~= '' and redis.call('SADD', contents, content) == 1, false
  for _, kind in ipairs(of_url) do
    local was_poor = is_poor(kind)
    redis.call('HINCRBY', counts, (is_good and 'good ' or 'poor ') .. kind, 1)
    local is_still_poor, good = is_poor(kind)
    has_recovered = has_recovered or (was_poor and not is_still_poor and good <= MAX_RECOVERY)
  end
  for _, url in ipairs(has_recovered and redis.call('ZRANGEBYSCORE', ranking, SPAN, '+inf') or {}) do
    add_votes(url, -math.floor(votes_of(url) / PENALTY) * PENALTY)
  end
end

local function admit(url, known, has_room)
  local role = bit.band(tonumber(known:sub(1, 2)), bit.bnot(LINKED))
  if has_room and bit.band(tonumber(known:sub(1, 2)), LINKED) ~= 0 then
    role = LINKED
    redis.call('HINCRBY', notes, 'claimed', 1)
  end
  redis.call('ZREM', ranking, url)
  redis.call('ZREM', extras, url)
  redis.call('HDEL', kinds, url)
  redis.call('HSET', urls, url, '')
  redis.call('HSET', entries, url, string.format('%02d', role) .. known:sub(3))
  redis.call('RPUSH', window, url)
  redis.call('RPUSH', ready, url)
end

local function refill()
  while redis.call('LLEN', window) < window_size do
    local has_room = max_pages == 0 or counter('claimed') < max_pages
    local url = redis.call('ZRANGE', has_room and ranking or extras, 0, 0)[1]
    if not url then return end
    local known = redis.call('HGET', urls, url)
    local penalty = tonumber(known:sub(1, 2)) == LINKED and penalty_due(url) or 0
    if penalty > 0 then add_votes(url, -penalty) else admit(url, known, has_room) end
  end
end

local function settle(url)
  local votes, context, is_page, content, of_url = unpack(cjson.decode(redis.call('HGET', visits, url)))
  if not is_page and tonumber(redis.call('HGET', entries, url):sub(1, 2)) == LINKED then
    redis.call('HINCRBY', notes, 'claimed', -1)
  end
  redis.call('HDEL', visits, url)
  redis.call('HDEL', entries, url)
  redis.call('LREM', window, 1, url)
  if of_url and #of_url > 0 then count_kinds(content, of_url) end
  count(votes, context)
  refill()
end

local function take_back(holder)
  local held = redis.call('HGETALL', leases)
  for i = 1, #held, 2 do
    if held[i + 1] == holder then
      redis.call('HDEL', leases, held[i])
      redis.call('LPUSH', ready, held[i])
    end
  end
  redis.call('ZREM', workers, holder)
end

local function join(patience, arguments, format)
  local now = tonumber(redis.call('TIME')[1])
  local finished, last = unpack(redis.call('HMGET', notes, 'finished', 'last_finished'))
  if finished or redis.call('HEXISTS', notes, 'is_abandoned') == 1 then
    if redis.call('ZCOUNT', workers, now, '+inf') > 0 then return false end
    if finished and redis.call('EXISTS', records) == 1 then
      redis.call('RENAME', records, last_records)
      last = finished
    end
    redis.call('UNLINK', unpack(KEYS, 1, #KEYS - 1))
    if last then redis.call('HSET', notes, 'last_finished', last) end
  end
  redis.call('HSETNX', notes, 'id', worker)
  redis.call('HSETNX', notes, 'arguments', arguments)
  redis.call('HSET', notes, 'format', format)
  redis.call('ZADD', workers, now + patience, worker)
  return redis.call('HGET', notes, 'id')
end

if step == 'join' then
  return join(tonumber(ARGV[6]), ARGV[7], ARGV[8])
elseif redis.call('HGET', notes, 'id') ~= crawl_id then
  -- A worker that was slow to write its files must not end the next crawl.
  if step == 'end' or step == 'leave' then return end
  return redis.error_reply('ERR the crawl has vanished')
elseif step == 'end' then
  redis.call('HSET', notes, 'finished', ARGV[6])
  redis.call('UNLINK', last_records)
elseif step == 'add' then
  count(cjson.decode(ARGV[6]), ARGV[7])
  refill()
elseif step == 'beat' then
  local now = tonumber(redis.call('TIME')[1])
  redis.call('ZADD', workers, now + tonumber(ARGV[6]), worker)
  for _, dead in ipairs(redis.call('ZRANGEBYSCORE', workers, '-inf', '(' .. now)) do take_back(dead) end
elseif step == 'leave' then
  take_back(worker)
elseif step == 'lease' then
  local concurrency, holders, own = tonumber(ARGV[6]), redis.call('HVALS', leases), 0
  for _, holder in ipairs(holders) do
    if holder == worker then own = own + 1 end
  end
  local share = math.ceil(concurrency / redis.call('ZCARD', workers))
  if #holders >= concurrency or own >= share or not redis.call('ZSCORE', workers, worker) then return false end
  local url = redis.call('LPOP', ready)
  if not url then return false end
  redis.call('HSET', leases, url, worker)
  return { url, redis.call('HGET', entries, url) }
elseif step == 'finish' then
  local url, visit, record = ARGV[6], ARGV[7], ARGV[8]
  if redis.call('HGET', leases, url) ~= worker then return 0 end
  redis.call('HDEL', leases, url)
  redis.call('HSET', visits, url, visit)
  if record ~= '' then redis.call('RPUSH', records, worker .. record) end
  for i = 9, #ARGV, 2 do redis.call('HSET', facts, ARGV[i], ARGV[i + 1]) end
  if max_pages == 0 then
    settle(url)
  else
    while redis.call('HEXISTS', visits, redis.call('LINDEX', window, 0) or '') == 1 do
      settle(redis.call('LINDEX', window, 0))
    end
  end
  return 1
end
