// The text. Its target follows the scaled one, so it stays sharp.
unit hud;

{$MODE OBJFPC}{$H+}

interface

uses
  kakan_typed;

procedure RecordHud(Recorder: TKRecorder; const Wake: TKWake; PixelHeight: Integer);

implementation

uses
  SysUtils, window, drawing, controls;

// How many jobs the previous frame skipped.
function SkippedJobs: Integer;
var
  Skipped: TKSkipped;
  Index: Cardinal = 0;
begin
  Result := 0;
  while Context.GetFrameSkipped(Index, Skipped) do
  begin
    Inc(Result, Skipped.Jobs);
    Inc(Index);
  end;
end;

procedure RecordHud(Recorder: TKRecorder; const Wake: TKWake; PixelHeight: Integer);
var
  Text: string;
begin
  Text := Format(
    'quality      %3.0f%%'#10 +
    'scale        %3.0f%%'#10 +
    'skipped jobs %3d'#10#10 +
    'Left/Right CPU %d ms'#10 +
    'Down/Up    GPU %d layers'#10 +
    'Space      stall logic',
    [Wake.Quality * 100, Wake.Scale * 100, SkippedJobs, CpuLoad, GpuLoad]);
  RecordText(Recorder, Text, PixelHeight);
end;

end.
