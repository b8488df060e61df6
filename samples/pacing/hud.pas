// The text. Its target follows the scaled one, so it stays sharp.
unit hud;

{$MODE OBJFPC}{$H+}

interface

uses
  kakan;

procedure RecordHud(Recorder: TKakanRecorder; const Wake: TKakanWake; PixelHeight: Integer);

implementation

uses
  SysUtils, window, drawing, controls;

// How many jobs the previous frame skipped.
function SkippedJobs: Integer;
var
  Skipped: TKakanSkipped;
  Index: Cardinal = 0;
begin
  Result := 0;
  KakanInit(Skipped, SizeOf(Skipped));
  while kakan_frame_get_skipped(Context, Index, @Skipped) = KAKAN_OK do
  begin
    Inc(Result, Skipped.jobs);
    Inc(Index);
  end;
end;

procedure RecordHud(Recorder: TKakanRecorder; const Wake: TKakanWake; PixelHeight: Integer);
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
    [Wake.quality * 100, Wake.scale * 100, SkippedJobs, CpuLoad, GpuLoad]);
  RecordText(Recorder, Text, PixelHeight);
end;

end.
