-- What a user does in test_neovim.py. The lines at which errors stood go into seen.json.

local function find(file, rule)
  for _, diagnostic in ipairs(vim.diagnostic.get(nil, { severity = vim.diagnostic.severity.ERROR })) do
    if diagnostic.code == rule and vim.fs.basename(vim.api.nvim_buf_get_name(diagnostic.bufnr)) == file then
      return diagnostic
    end
  end
end

local function wait(what, holds)
  assert(vim.wait(90000, holds, 50), "never came: " .. what)
end

local function await(file, rule)
  wait(rule .. " in " .. file, function() return find(file, rule) ~= nil end)
  return find(file, rule)
end

local seen = {}

vim.cmd.edit("train.py")
local risky = await("train.py", "scaler-frozen-params")
seen.script = risky.lnum
vim.api.nvim_win_set_cursor(0, { risky.lnum + 1, risky.col })
vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.isPreferred end })
wait("the fix", function() return find("train.py", "scaler-frozen-params") == nil end)
vim.cmd.write()

vim.cmd.Trainlint("train.log")
seen.closed_log = await("train.log", "amp-no-inf-checks").lnum

vim.cmd.edit("workerlog.0")
seen.open_log = await("workerlog.0", "amp-no-inf-checks").lnum

vim.fn.writefile({ vim.json.encode(seen) }, "seen.json")
