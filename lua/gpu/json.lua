-- JSON text for names and times.
local json = {}

-- The well-formed UTF-8 sequences of RFC 3629.
local SEQUENCES = {
  "^[\194-\223][\128-\191]",
  "^\224[\160-\191][\128-\191]",
  "^[\225-\236\238\239][\128-\191][\128-\191]",
  "^\237[\128-\159][\128-\191]",
  "^\240[\144-\191][\128-\191][\128-\191]",
  "^[\241-\243][\128-\191][\128-\191][\128-\191]",
  "^\244[\128-\143][\128-\191][\128-\191]",
}

---@param byte string
---@return string
local function escape(byte)
  return ("\\u%04x"):format(byte:byte())
end

---JSON must be Unicode, so stray bytes become the Latin-1 characters of their values.
---@param run string a lead byte and the continuation bytes after it
---@return string
local function keepUnicode(run)
  for _, sequence in ipairs(SEQUENCES) do
    local valid = run:match(sequence)
    if valid then
      return valid .. run:sub(#valid + 1):gsub(".", escape)
    end
  end
  return (run:gsub(".", escape))
end

---@param text string
---@return string
function json.string(text)
  local escaped = text:gsub('[%z\1-\31"\\]', escape):gsub("[\128-\255][\128-\191]*", keepUnicode)
  return '"' .. escaped .. '"'
end

---Three decimals, with a point in every locale.
---@param value number
---@return string
function json.number(value)
  return (("%.3f"):format(value):gsub("[^%d-]+", "."))
end

return json
